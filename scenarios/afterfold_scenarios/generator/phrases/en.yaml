# The words of background work. Every phrase can use ${path}, ${file} and ${directory}.
sentence_separator: " "
item_separator: ", "
conjunction: ${first} and ${last}
in_scope: ${action} in `${name}`

request_list:
  - "Next batch:\n${items}"
  - "These are still behind upstream:\n${items}"
  - "Good. Can you do these in one go?\n${items}"
  - "Thanks. From the review:\n${items}"
  - "OK, keep going.\n${items}"
request_edits:
  - "${path}: ${action}."
  - In ${path}, ${action}.
  - "In ${path} we need to ${action}."
  - "For ${path}, please ${action}."
request_more:
  - "Back to ${path}. We still need to ${action}."
  - "We left ${path} half done. Please ${action}."
  - "One more thing in ${path}: ${action}."
request_file:
  - "Add ${path} with ${names}, as upstream has it."
  - "We need a new module for ${names}. Put it in ${path}."
  - "Create ${path} for ${names}."
request_review:
  - "What does `${name}` in ${path} depend on? Just look, no changes."
  - "Before I review it, walk me through `${name}` in ${path}."
  - "How risky would it be to touch `${name}` (${path})?"
request_reading:
  - Have a look at ${path}.
  - Read ${path}, we will need it later.
  - Go through ${path} as well.

search:
  - Let me see where `${name}` is used first.
  - Checking the references to `${name}` before I touch it.
  - Who else uses `${name}`?
  - ""
read_user:
  - "`${name}` also appears in ${file}. Let me see how it is used there."
  - Looking at the use in ${file}.
  - ""
read: [Reading the current code., Let me look at the file., "Opening ${file}.", "", ""]
reread:
  - I need the current text of ${file} before editing it.
  - Let me look at ${file} again.
  - ${file} has changed since I first read it, so I'll re-read it.
first_file: ["I'll start with ${path}.", "Starting with ${file}.", "Let me read ${file} first."]
next_file: ["Next is ${path}.", "Moving on to ${file}.", "That one is done. Now ${file}.", "Now ${path}."]
write: ["No such file yet. Writing it.", "Creating ${file}.", "Adding ${names}."]
first_edit: ["I'll ${action}.", "First I'll ${action}.", "Let me ${action}."]
next_edit: ["Now I'll ${action}.", "Next, ${action}.", "I also need to ${action}.", "Then ${action}."]
missing_import: ["`${name}` isn't imported yet.", "I forgot the import for `${name}`."]

do_add_import: import `${name}`
did_add_import: imported `${name}`
do_add_export: re-export `${name}`
did_add_export: re-exported `${name}`
do_import_module: import from `${name}`
did_import_module: pointed the import at `${name}`
do_export_module: re-export from `${name}`
did_export_module: re-exported from `${name}`
do_remove_import: drop the `${name}` import
did_remove_import: dropped the `${name}` import
do_tidy_imports: tidy the imports
did_tidy_imports: tidied the imports
do_comment: [add a comment, extend the docs]
did_comment: [added a comment, extended the docs]
do_add_string: add `${name}`
did_add_string: added `${name}`
do_replace_name: ["replace `${old}` with `${name}`", "use `${name}` instead of `${old}`"]
did_replace_name: ["replaced `${old}` with `${name}`", "switched from `${old}` to `${name}`"]
do_add_declaration: ["add `${name}`", "introduce `${name}`"]
did_add_declaration: ["added `${name}`", "introduced `${name}`"]
do_remove_declaration: remove `${name}`
did_remove_declaration: removed `${name}`
do_add_throw: throw `${name}`
did_add_throw: added a throw of `${name}`
do_add_condition: ["check for `${name}`", "handle the `${name}` case"]
did_add_condition: ["added a check for `${name}`", "handled the `${name}` case"]
do_add_call: ["call `${name}`", "go through `${name}()`"]
did_add_call: added a call to `${name}`
do_add_field: add `${name}`
did_add_field: added `${name}`
do_use_name: ["use `${name}`", "start using `${name}`"]
did_use_name: ["used `${name}`", "started using `${name}`"]
do_remove_name: ["stop using `${name}`", "drop `${name}`"]
did_remove_name: ["dropped `${name}`", "removed the use of `${name}`"]
do_adjust_name: ["adjust the code around `${name}`", "clean up the `${name}` part"]
did_adjust_name: ["adjusted the code around `${name}`", "cleaned up the `${name}` part"]
do_adjust: make a small cleanup
did_adjust: made a small cleanup

think_replace:
  - Around line ${line} it has `${old}`. The new version needs `${new}` there.
  - The part to change starts at line ${line}. `${old}` goes away, and I want `${new}`.
  - Right now the code reads `${old}`. After the change it should have `${new}`, and the lines around it can stay as they are.
  - So `${old}` is what has to go. I'll write `${new}` and include enough context for the match to be unique.
think_insert:
  - Nothing has to be removed here. `${new}` goes in at line ${line}.
  - This is a pure addition at line ${line}, starting with `${new}`. I'll anchor the edit on the lines around it.
  - What is missing is `${new}`. Line ${line} is the natural place for it.
think_rewrite:
  - The block at line ${line} has to be rewritten rather than patched. The new version starts with `${new}`.
  - I'll replace the whole section from line ${line} in one edit, building it around `${new}`.
think_remove:
  - "`${old}` near line ${line} is no longer needed, so that part can simply go."
  - This is only a deletion, starting from `${old}` at line ${line}.
think_add_import:
  - "`${name}` has to be in scope for the rest of the change to compile."
  - I'll keep `${name}` with the other imports at the top.
think_replace_name:
  - It is a one-for-one swap of `${old}` for `${name}`, so the control flow stays the same.
  - I should change only this occurrence of `${old}` and not do a blind search and replace.
think_add_declaration:
  - "`${name}` belongs next to the code that it works with, not at the end of the file."
  - I'll follow the style of the neighbouring declarations for `${name}`.
think_remove_declaration: If anything still refers to `${name}`, the type check will say so.
think_add_throw: Callers will now see `${name}` on this path, which is a behaviour change worth mentioning.
think_add_condition:
  - The position of the `${name}` check matters, because everything after it relies on the outcome.
  - I need to be careful that the other branch still behaves as before when `${name}` is false.
think_add_call:
  - The call to `${name}` is the real change; the rest is plumbing around it.
  - I have to get the arguments of `${name}` right, and the compiler will catch it if I don't.
think_add_field: The name `${name}` has to match wherever it is read.
think_remove_name: With `${name}` gone from here, I should watch for anything that becomes unused.
calls: ["`${name}` calls ${names}.", "`${name}` does its work through ${names}.", "The body of `${name}` relies on ${names}."]
throws: ["`${name}` can throw ${names}.", "On the error path `${name}` throws ${names}."]
used_in:
  - "`${name}` is referenced from ${names}, so its contract has to hold for that code too."
  - "Outside this file, `${name}` shows up in ${names}."
  - A change to `${name}` can reach ${names}.
unused: ["No other file mentions `${name}`, so the effect is local.", "`${name}` is only referenced in ${file}."]
file_size: ["I've read ${file} (${count} lines).", "${file} has ${count} lines."]

run_diff: [Let me check the diff., Reviewing what changed., ""]
run_typecheck: [Running the type check., Let me make sure that it compiles., ""]
run_test: ["Running the tests for ${file}.", Now the tests., ""]
passed_diff: [The diff has nothing else in it., I checked the diff but haven't run the tests.]
passed_typecheck: ["`tsc` is clean.", It type-checks., No type errors.]
passed_test: [Its tests pass., The tests for that module are green., Tests pass.]
test_row: " ✓ ${path} > ${name} > ${handles the default case|accepts an empty input|keeps existing behaviour|rejects invalid input|does not mutate its arguments|works with custom options|returns the expected shape|can be called twice|handles undefined} ${any 1..24}ms"
test_output: |2-
   RUN  v1.6.0

  ${rows}

   Test Files  1 passed (1)
        Tests  ${count} passed (${count})
     Duration  ${any 310..980}ms
report: ["In ${file} I ${actions}. ${result}", "For ${path}, I ${actions}. ${result}"]
report_file: ["I created ${path} with ${names}.", "${file} is new and defines ${names}."]
