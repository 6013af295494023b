# Traditional Chinese. Tool output keeps the English of en.yaml.
sentence_separator: ""
item_separator: "、"
conjunction: ${first}，還有${last}
in_scope: 在 `${name}` 裡${action}

request_list: ["下一批：\n${items}", "這幾個還沒跟上上游：\n${items}", "好，這些請一次做完：\n${items}", "審查意見如下：\n${items}"]
request_edits: ["${path}：${action}。", "${path} 要${action}。", "${path} 麻煩你${action}。"]
request_more:
  - 回到 ${path}，還需要${action}。
  - ${path} 剛才只做了一半，請${action}。
  - ${path} 還有一件事：${action}。
request_file: ["照上游新增 ${path}，裡面放 ${names}。", "我們需要一個新模組放 ${names}，路徑用 ${path}。"]
request_review: ["${path} 的 `${name}` 依賴哪些東西？先看就好，不要改。", "動到 `${name}`（${path}）的風險大嗎？"]
request_reading: ["看一下 ${path}。", "${path} 也讀一下，等等會用到。"]

search: ["先看看哪裡用到 `${name}`。", "動手之前先查 `${name}` 的引用。", ""]
read_user: ["${file} 也用到 `${name}`，我看一下用法。", "看看 ${file} 裡的用法。", ""]
read: [先讀目前的程式碼。, "打開 ${file}。", "", ""]
reread: ["修改之前我需要 ${file} 現在的內容。", "我再看一次 ${file}。"]
first_file: ["從 ${path} 開始。", "我先讀 ${file}。"]
next_file: ["下一個是 ${path}。", "接著改 ${file}。"]
write: [還沒有這個檔案，我來建立。, "建立 ${file}。"]
first_edit: ["我先${action}。", "首先${action}。"]
next_edit: ["接著${action}。", "然後${action}。", "另外還要${action}。"]
missing_import: ["`${name}` 還沒匯入。", "我漏了 `${name}` 的匯入。"]

do_add_import: 匯入 `${name}`
did_add_import: 匯入了 `${name}`
do_add_export: 匯出 `${name}`
did_add_export: 匯出了 `${name}`
do_import_module: 改從 `${name}` 匯入
did_import_module: 把匯入來源改成 `${name}`
do_export_module: 改從 `${name}` 匯出
did_export_module: 把匯出來源改成 `${name}`
do_remove_import: 拿掉 `${name}` 的匯入
did_remove_import: 拿掉了 `${name}` 的匯入
do_tidy_imports: 整理匯入
did_tidy_imports: 整理了匯入
do_comment: 補上註解
did_comment: 補了註解
do_add_string: 加上 `${name}`
did_add_string: 加上了 `${name}`
do_replace_name: 把 `${old}` 換成 `${name}`
did_replace_name: 把 `${old}` 換成了 `${name}`
do_add_declaration: 新增 `${name}`
did_add_declaration: 新增了 `${name}`
do_remove_declaration: 移除 `${name}`
did_remove_declaration: 移除了 `${name}`
do_add_throw: 拋出 `${name}`
did_add_throw: 改成拋出 `${name}`
do_add_condition: ["檢查 `${name}`", "處理 `${name}` 的情況"]
did_add_condition: 加了 `${name}` 的檢查
do_add_call: 呼叫 `${name}`
did_add_call: 加了對 `${name}` 的呼叫
do_add_field: 加上 `${name}`
did_add_field: 加上了 `${name}`
do_use_name: 改用 `${name}`
did_use_name: 改用了 `${name}`
do_remove_name: 拿掉 `${name}`
did_remove_name: 拿掉了 `${name}`
do_adjust_name: 調整 `${name}` 附近的寫法
did_adjust_name: 調整了 `${name}` 附近的寫法
do_adjust: 做一點小整理
did_adjust: 做了一點小整理

think_replace:
  - 第 ${line} 行附近現在是 `${old}`，新的寫法應該是 `${new}`。
  - 要改的是 `${old}`，換成 `${new}` 之後，前後幾行可以不動。
think_insert: ["這裡不用刪任何東西，在第 ${line} 行加入 `${new}` 就好。", "缺的是 `${new}`，放在第 ${line} 行最自然。"]
think_rewrite: 第 ${line} 行開始的這一段得整個重寫，新的版本以 `${new}` 為主。
think_remove: 第 ${line} 行附近的 `${old}` 已經用不到，直接刪掉。
think_add_import: 後面的修改要能編譯，就得先有 `${name}`。
think_replace_name: 只是把 `${old}` 一對一換成 `${name}`，流程不變，也不該整份檔案盲目取代。
think_add_declaration: "`${name}` 應該放在相關的程式碼旁邊，風格跟前後的宣告一致。"
think_remove_declaration: 如果還有地方用到 `${name}`，型別檢查會指出來。
think_add_throw: 呼叫端從此會在這條路徑收到 `${name}`，算是行為上的改變。
think_add_condition: "`${name}` 不成立的時候，另一個分支的行為必須跟原本一樣。"
think_add_call: 真正的改動是呼叫 `${name}`，其餘只是配合它。
think_add_field: "`${name}` 這個名字要跟讀取它的地方一致。"
think_remove_name: 拿掉 `${name}` 之後，要留意有沒有東西變成沒人用。
calls: ["`${name}` 會呼叫 ${names}。", "`${name}` 的工作主要交給 ${names}。"]
throws: "`${name}` 出錯時會拋出 ${names}。"
used_in: ["${names} 也引用了 `${name}`，所以對外的行為不能變。", "改 `${name}` 可能影響到 ${names}。"]
unused: 其他檔案都沒提到 `${name}`，影響只限於這裡。
file_size: ${file} 讀完了，共 ${count} 行。

run_diff: [看一下差異。, ""]
run_typecheck: [跑一下型別檢查。, ""]
run_test: ["跑 ${file} 的測試。", ""]
passed_diff: [差異裡沒有其他東西。, 差異看過了，測試還沒跑。]
passed_typecheck: [型別檢查通過。, "`tsc` 沒有錯誤。"]
passed_test: [測試都通過。, 這個模組的測試是綠的。]
report: ["**${path}**：${actions}。${result}", "${file} 改好了：${actions}。${result}"]
report_file: 已建立 ${path}，裡面有 ${names}。
