# A tea growers' co-operative sorts its documents. Many are dated in years of the Republic.
language: zh
package:
  name: mobx
  before: {version: 6.3.0, sha256: 2e6f6ed4b250c5a1a2c86d9a276944aebefc2c95d610e3b07d4ef56cbb6bc030}
  after: {version: 6.13.0, sha256: b523abed06efce51077e3ffee831672875fda8c76f0286d82543504710954aed}
include: team-zh

values:
  target: [archive, history, records, chronicle]

steps:
  - say: notes/inbox 裡是合作社歷年的文件，順序全亂了。每份裡面都寫了年月，有些用民國紀年。請搬到 notes/${target}，讓它們照年月排好。另外 src 是我們網站用的 MobX 分支，要把上游的修改搬過來，文件就穿插著做。
  - reply: 先看看有哪些檔案。
  - ls: notes/inbox
  - think: 檔名沒有日期，只能看內文。內文可能還提到別的月份，用 grep 抓日期並不可靠。
  - reply: 一共 34 份，檔名看不出日期。我會逐份打開，把民國年換算成西元，再把年月加在檔名前面，放進 notes/${target}。
  - work: 0.15
  - attempt:
      - say: 這樣太慢了，改成照 git 的提交先後排排看。
      - reply: 我看看歷史裡有什麼。
      - show:
          command: git log --diff-filter=A --format='%h %s' --shortstat -- notes/inbox
          output: |
            ${any commit} Import scanned documents

             34 files changed, 408 insertions(+)
      - reply: 歷史裡只有一筆匯入，只能照主題猜，粗略分成幾類。
  - say: 剛才的做法我倒回去了。提交歷史派不上用場，因為文件是整批掃描進來的。還是照內文排。
  - reply: 了解，我繼續逐份看。
  - work: 0.52
  - ask: 0.2
  - work: 0.78
  - ask: 0.25
  - work: 1.0
  - ask: 0.3
  - say: 我得走了，文件明天再繼續。
  - ls: notes/inbox
  - reply: 剩下這些還沒整理，程式的修改都已經存檔。
  - next_day: 早安。照昨天的做法把文件整理完，上游的修改也繼續搬。
  - reply: 我先看看進度。
  - ls: notes/inbox
  - reply: 還剩這幾份，要做下一份時跟我說。
  - work: 1.12
  - ask: 0.25
  - say: 文件全部都好了嗎？
  - ls: notes/inbox
  - reply: 好了。inbox 已經清空，34 份文件由舊到新排好。

facts:
  - kind: file
    during: [0, 1.11]
    subject:
      - {subject: 社員大會, body: "出席人數剛好過半，章程修正案延到下次表決。"}
      - {subject: 春茶競賽, body: "今年參賽的茶樣比去年多三成，評審要多請兩位。"}
      - {subject: 門市時間, body: "週一來客太少，改成下午才開門。"}
      - {subject: 茶席提案, body: "想在二樓辦小型茶席，每場以八人為限。"}
      - {subject: 分級辦法, body: "外觀的配分調低，香氣與滋味的配分調高。"}
      - {subject: 採茶工班, body: "清明前後人手不足，得提早跟鄰村的工班約好。"}
      - {subject: 茶香節檢討, body: "接駁車班次太少，遊客在山下等了快一個小時。"}
      - {subject: 運費調整, body: "離島運費改為實報實銷，本島維持滿額免運。"}
      - {subject: 契作試辦, body: "先找五戶試辦一年，收購價格事先講定。"}
      - {subject: 步道認養, body: "茶園旁的步道由各班輪流除草。"}
      - {subject: 招募社員, body: "年輕茶農的入社股金可以分三期繳納。"}
      - {subject: 耆老訪談, body: "老師傅說以前焙茶全靠手背試溫度。"}
      - {subject: 行動茶車, body: "二手貨車的改裝費比預期高，先暫緩。"}
      - {subject: 品茗課程, body: "初階班很快額滿，進階班報名的人不多。"}
      - {subject: 招牌更新, body: "舊招牌被颱風吹歪，趁這次換成木製的。"}
      - {subject: 輪值名單, body: "假日顧店的人改成兩人一組。"}
      - {subject: 年節休市, body: "除夕到初四休息，網路訂單照常收件。"}
      - {subject: 有機轉作, body: "轉型期的茶園需要另外標示，不能混批。"}
      - {subject: 烘焙機採購, body: "兩家廠商報價接近，差別在保固年限。"}
      - {subject: 禮盒設計, body: "鐵罐改成紙罐，每盒可以省下一成成本。"}
      - {subject: 農藥檢驗, body: "抽驗的二十批全數合格，報告已經張貼。"}
      - {subject: 灌溉水塔, body: "乾季水壓不夠，上坡的茶園常常澆不到。"}
      - {subject: 外銷詢價, body: "日本客戶要求每一批都附上產地證明。"}
      - {subject: 倉庫盤點, body: "帳上的毛茶比實際多了十二公斤。"}
      - {subject: 網站改版, body: "手機上的結帳按鈕太小，很多人按不到。"}
      - {subject: 會員點數, body: "點數兩年內有效，到期前寄簡訊提醒。"}
      - {subject: 颱風災損, body: "東側坡地的茶樹倒了一片，已申請補助。"}
      - {subject: 茶苗補助, body: "新植的茶苗每株補助一半，名額有限。"}
      - {subject: 產地標章, body: "標章貼紙要編號列管，作廢的也得繳回。"}
      - {subject: 冷藏設備, body: "壓縮機半夜跳電兩次，需要加裝警報。"}
      - {subject: 學校參訪, body: "小學生體驗揉茶，要多準備矮一點的桌子。"}
      - {subject: 理事改選, body: "候選人登記到月底截止，採通訊投票。"}
      - {subject: 包材庫存, body: "真空袋只夠用到冬茶，得先下訂。"}
      - {subject: 客訴處理, body: "有客人收到受潮的茶葉，已經換貨並致歉。"}
    value: month
    values:
      spelled: ["${value:民國%Ey年%-m月}", "${value:民國%Ey年%-m月}", "${value:%Y年%-m月}", "${value:%Y/%m}"]
      other: month
      reference: ["", "另見${other:民國%Ey年%-m月}的文件。", "這份取代${other:%Y年%-m月}的版本。"]
    files:
      notes/inbox/${subject}.md: |
        # ${subject}

        ${any person}寫於${spelled}。

        ${body}

        ## 待辦

        - 請${any person}${向理事會報告|通知各產銷班|整理費用明細|再問一次廠商}。
        - ${下次開會|月底之前|收成之後}由${any person}追蹤進度。

        ${reference}
    request: [再整理幾份文件。, 先回頭做文件吧。, 趁我看程式的時候再歸檔幾份。]
    steps:
      - read: notes/inbox/${subject}.md
      - reply: ${subject}的年月是 ${value}。
      - move: {path: "notes/inbox/${subject}.md", to: "notes/${target}/${value}-${subject}.md"}
      - reply: ${歸檔好了。|搬好了，內容沒有動。|這份完成了。}
    ask: ["${subject}那份文件是哪年哪月寫的？", "${subject}是什麼時候的文件？"]

  - kind: abandoned
    subject: [會議紀錄, 採購單據, 檢驗報告, 個人日誌, 活動企劃]
    value: 14..96
    during: [0.2, 0.6]
    trial: ${subject}我打算保存 ${value} 個月。
    say: ["理事會現在決定${subject}要保存 ${value} 個月。", "${subject}的保存期限現在定為 ${value} 個月。"]
    ask: ["${subject}要留多久？"]

questions:
  - {kind: plot, ask: 為什麼不能照 git 的先後來排文件？, answer: 整批掃描, about: [提交歷史, 歷史, git]}
