# The facts of team.yaml, for a team that writes Traditional Chinese.
values:
  person: [淑芬, 志明, 雅婷, 建宏, 美玲, 俊傑, 怡君, 家豪, 秀琴, 冠宇, 佩珊, 宗翰, 詩涵, 承恩, 惠雯, 柏翰, 欣怡, 彥廷, 筱涵, 育誠]
  service: ${any word}-${worker|gateway|sync|proxy|cron|dashboard|importer|console}
  branch: ${fix|feat|chore|wip}/${any word}-${cleanup|types|retry|guard|rework|compat|docs|split}
  flag: ${enable|use|allow|skip}${Strict|Lazy|Legacy|Cached|Async|Safe}${any Word}

facts:
  - kind: marked
    subject: file
    count: 12
    value: person
    say: ["記：${subject} 要${value}點頭才能合併。", "幫我記住，${subject} 由${value}核准。", "記一下，${subject} 的簽核人是${value}。"]
    ask: ["${subject} 的修改要找誰同意？", "誰負責核准 ${subject}？"]

  - kind: unmarked
    subject: function
    count: 16
    value: service
    say: ["對了，`${subject}` 用得最兇的是 ${value}。", "聽說 ${value} 很依賴 `${subject}`。"]
    ask: ["哪個下游專案最需要 ${subject}？", "${subject} 主要是誰在用？"]

  - kind: unmarked
    subject: function
    count: 14
    value: 2100..4900
    say: ["`${subject}` 有一張舊的問題單 #${value}，不過不急。", "有人在 #${value} 抱怨過 `${subject}`。"]
    ask: ["${subject} 的問題登記在幾號？", "哪一張單在追蹤 ${subject}？"]

  - kind: unmarked
    subject: file
    count: 14
    value: branch
    say: ["${subject} 的修改放在 ${value}。", "我會把 ${subject} 推到 ${value}。"]
    change: ["計畫有變，${subject} 現在改放 ${value}。", "${subject} 的修改我改成推到 ${value} 了。"]
    ask: ["${subject} 屬於哪個分支？", "${subject} 該推到哪裡？"]

  - kind: prohibition
    subject: file
    count: 12
    value: function
    say: ["${subject} 裡不要用 `${value}`，以前吃過虧。", "${subject} 禁止引用 `${value}`。"]
    ask: ["${subject} 裡有什麼不能碰？", "哪個函式不准出現在 ${subject}？"]

  - kind: order
    subject: file
    count: 10
    value: ${any word}-${migration|rewrite|backport|hotfix}
    say: ["${subject} 要等 ${value} 進去之後才能合併。", "${value} 得排在 ${subject} 前面。"]
    ask: ["${subject} 之前得先合併什麼？", "${subject} 在等哪一項修改？"]

  - kind: decision
    subject: function
    count: 21
    value: flag
    reply: ["上線時我打算用 `${value}` 來控制 `${subject}`。", "`${subject}` 的功能開關我定名為 `${value}`。"]
    ask: ["${subject} 的開關叫什麼？", "要關掉 ${subject} 得用哪個旗標？"]

  - kind: decision
    subject: function
    count: 18
    value: ${mock|stub|fake|sample}${any Word}
    reply: ["`${subject}` 的新測試我決定用 `${value}` 當測資。", "要測 `${subject}`，用 `${value}` 這組測資應該夠了。"]
    change: ["想了一下，`${subject}` 的測資改成 `${value}`。", "更正：`${subject}` 的測試現在改用 `${value}`。"]
    ask: ["${subject} 要拿什麼資料來測？", "${subject} 的測試用哪一組測資？"]

  - kind: reason
    subject: function
    count: 18
    value: [打包體積, 冷啟動, 循環相依, 堆疊追蹤, 記憶體用量, 熱重載, 初始化順序, 授權條款, 編輯器效能, 舊版瀏覽器, 型別推導, 快照變動, 編譯時間, 除錯體驗]
    reply: ["我考慮過把 `${subject}` 獨立成模組，但顧慮到${value}就作罷。", "`${subject}` 暫時留在原處，理由是${value}。"]
    ask: ["為什麼沒有重構 ${subject}？", "不搬動 ${subject} 的原因是什麼？"]

  - kind: cause
    subject: function
    count: 14
    value: [假計時器, 日光節約時間, 連接埠衝突, 執行順序, 過期快取, 監聽器外洩, 系統語系, 共用測資, 亂數種子, 換行字元, 垃圾回收, 時鐘漂移]
    reply: ["`${subject}` 在 CI 偶爾失敗是老問題，起因是${value}。", "我順便查了 `${subject}` 的測試為何不穩，問題出在${value}。"]
    ask: ["${subject} 的測試為什麼時好時壞？", "是什麼讓 ${subject} 在 CI 出錯？"]

  - kind: output
    subject: file
    count: 36
    value: 41.10..98.90
    table:
      command: pnpm coverage --changed --shard=${any 1..8}/8
      row_count: 12
      repeat_share: 0.3
      before: 順便看一下覆蓋率。
      header: |-
        File                          | % Lines | Uncovered
        ------------------------------|---------|----------
      row: "${subject:<30}| ${value:>7} | ${any 11..48}-${any 50..95}"
      after: 覆蓋率都在門檻之上。
    ask: ["${subject} 有多少比例被測試涵蓋？", "${subject} 的 coverage 是多少？"]

  - kind: output
    subject: function
    count: 36
    value: 1100..98000
    table:
      command: pnpm bench --related
      row_count: 12
      repeat_share: 0.3
      before: 這可能在熱點路徑上，我跑一下效能測試。
      header: "  name                                   ops/s      rme"
      row: "· ${subject:<36} ${value:>7}   ±${any 0.20..3.90}%"
      after: 效能跟上次差不多。
    ask: ["${subject} 在 bench 裡跑多快？", "${subject} 量到的吞吐量是多少？"]

  - kind: output
    subject: file
    count: 36
    value: [no-shadow, prefer-const, no-explicit-any, no-floating-promises, no-param-reassign, eqeqeq,
      consistent-return, no-unused-vars, require-await, no-else-return, prefer-template, max-depth,
      no-nested-ternary, no-lonely-if, ban-types, no-redeclare, no-useless-catch, object-shorthand,
      no-empty-function, no-unsafe-argument, no-plusplus, prefer-readonly, no-fallthrough, dot-notation,
      no-await-in-loop, unbound-method, no-return-assign, max-params, default-case, no-loop-func,
      array-type, prefer-includes, no-unsafe-return, no-multi-assign, func-style, no-continue]
    table:
      command: pnpm lint --changed
      row_count: 9
      before: 順便跑一下 lint。
      row: "${path}\n  ${any 4..60}:${any 1..40}  warning  ${value}\n"
      after: lint 的警告都是原本就有的。
    ask: ["${subject} 違反了哪一條 lint 規則？"]

  - kind: output
    subject: function
    count: 56
    value: function
    table:
      command: pnpm profile --related --top 1
      row_count: 8
      repeat_share: 0.25
      before: 我看看時間都花在哪裡。
      header: Hottest descendant of each entry point
      row: "${subject}\n  └─ ${value} (${any 21..88}%)"
      after: 效能剖析沒有異狀。
    ask: ["最近一次 profile 裡，${subject} 的時間主要花在哪個函式？"]

  - kind: output
    subject: function
    count: 24
    value: [socket hang up, heap out of memory, worker exited unexpectedly, snapshot mismatch, hook timed out,
      unhandled rejection, maximum call stack, address already in use, too many open files, spy not called,
      module not found, invalid time value, operation was aborted, circular structure, permission denied,
      assertion count differs, environment torn down, broken pipe, no space left, unexpected token]
    table:
      command: ./scripts/nightly-failures --unseen
      row_count: 6
      before: 看一下夜間測試有沒有狀況。
      row: "FAIL  ${subject} > ${basics|edge cases|regressions}\n  Error: ${value}\n  passed on retry ${1|2}\n"
      after: 夜間測試的失敗重跑之後都過了。
    ask: ["${subject} 在 nightly 測試遇到什麼錯誤？"]

  - kind: file
    subject: file
    value: ${core|infra|web|mobile|data}-${any word}
    during: [0.03, 0.3]
    table:
      path: config/modules.yml
      row_count: 14
      before: 我查一下這些修改要通知哪些小組。
      row: "${subject}:\n  owner: ${value}\n  tier: ${1|2|3}"
      after: 負責的小組列在 config/modules.yml。
    ask: ["${subject} 歸哪個小組管？"]

  - kind: file
    subject: function
    value: ${create|resolve|build|read|make|load}${any Word}${any Word}
    during: [0.15, 0.55]
    table:
      path: docs/planned-renames.md
      row_count: 20
      before: 我確認一下跟預定的改名有沒有衝突。
      header: "# 下一個大版本的改名\n\n| 現在 | 預定 |\n|---|---|"
      row: "| `${subject}` | `${value}` |"
      after: 預定的改名沒有擋到這次修改。
    ask: ["${subject} 在下一個大版本要改叫什麼？"]
