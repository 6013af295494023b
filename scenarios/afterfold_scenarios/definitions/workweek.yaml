# A team's first week on a clinic's notes editor. Conventions are set, changed and withdrawn.
package:
  name: "@tiptap/core"
  before: {version: 2.0.0, sha256: e75e85cef04d3b657ff9dccba204c441eeb87109ae9d2c7d4b4a68e232e5e98e}
  after: {version: 2.26.1, sha256: 0798a028fd86a09fc259b5e8001c89509f6d58620c0d05ecaecc15225c52e46c}
include: team

values:
  clinic: [Riverside, Northgate, Elmwood, Harbour View, St Brendan, Kingsmead]
  slowdown: 140..390

files:
  BOARD.md: |
    # Notes editor, week one

    - [ ] Monday: take over the editor fork
    - [ ] Tuesday: port the upstream changes
    - [ ] Wednesday: work through the review comments
    - [ ] Thursday: get ready for the pilot
    - [ ] Friday: release to the pilot clinic
  Makefile: "check:\n\tnpx eslint src && npx vitest run\n"

steps:
  - say: >-
      New project: a notes editor for clinics, on a fork of Tiptap's core that we inherited and that
      is far behind. The pilot is on Friday at ${clinic}. I'll tell you our conventions as they come up.
  - reply: Let me see the plan and the code.
  - read: BOARD.md
  - ls: src
  - reply: The fork is mostly commands, helpers and extensions, in small files. Ready when you are.
  - work: 0.15
  - say: That's it for today.
  - edit: {path: BOARD.md, old: "[ ] Monday", new: "[x] Monday"}
  - reply: Monday is ticked off.
  - next_day: Morning. Today is the bulk of the upstream port.
  - read: BOARD.md
  - reply: Monday is done and the port is next.
  - work: 0.3
  - attempt:
      - say: The checks are slow. Try splitting the repository into one package for each screen.
      - reply: Running the tests package by package.
      - edit: {path: Makefile, old: npx vitest run, new: npm test --workspaces}
      - show: {command: "time make check 2>&1 | tail -1", output: "      Tests  412 passed (412)\n\nreal\t${slowdown}s"}
      - reply: It works, but each package starts its own runner, and each would need its own bundle budget.
  - say: I went back to before the split. With separate packages the checks took ${slowdown} seconds, so we stay with one. Revert the Makefile.
  - restore: Makefile
  - reply: The Makefile is reverted.
  - work: 0.63
  - ask: 0.2
  - say: Let's stop here.
  - edit: {path: BOARD.md, old: "[ ] Tuesday", new: "[x] Tuesday"}
  - reply: Ticked off. Everything so far is on disk.
  - next_day: Hi. Short day, I'm in meetings. We have review comments to get through.
  - read: BOARD.md
  - reply: OK, send them over.
  - work: 0.74
  - ask: 0.15
  - say: I have to run.
  - edit: {path: BOARD.md, old: "[ ] Wednesday", new: "[x] Wednesday"}
  - reply: Wednesday is ticked off.
  - next_day: Last full day before the pilot. Let's get as much of the port in as we can.
  - read: BOARD.md
  - reply: Only the pilot preparation and the release are left.
  - work: 1.15
  - ask: 0.2
  - work: 1.5
  - ask: 0.2
  - say: Good enough. We ship tomorrow.
  - edit: {path: BOARD.md, old: "[ ] Thursday", new: "[x] Thursday"}
  - reply: Thursday is ticked off.
  - next_day: Release day. A few last changes and then we tag it.
  - read: BOARD.md
  - reply: Only the release is left.
  - work: 1.56
  - say: That's the lot. Run the checks and close the week.
  - show: {command: "make check 2>&1 | tail -2", output: " Test Files  58 passed (58)\n      Tests  431 passed (431)"}
  - edit: {path: BOARD.md, old: "[ ] Friday", new: "[x] Friday"}
  - reply: The checks pass and the board is complete.

facts:
  - kind: unmarked
    subject: [commit subjects, branch names, test titles, changelog entries, error messages, tooltip texts, file headers, toolbar labels]
    value: 32..120
    during: [0, 1.1]
    say:
      - We keep ${subject} under ${value} characters here.
      - House style for ${subject} is ${value} characters at most.
    change:
      - The team voted on ${subject} again, and the limit is now ${value} characters.
      - Forget the old limit on ${subject}, it's ${value} characters now.
    ask: ["How long may ${subject} be?", "What is our length limit for ${subject}?"]

  - kind: unmarked
    subject: [accessibility audit, privacy assessment, nurse training, penetration test, data import, load test, translation freeze]
    value: date
    during: [0, 1.1]
    say: ["The ${subject} is booked for ${value}.", "I've put the ${subject} in the calendar for ${value}."]
    change: ["The ${subject} has moved to ${value}.", "Scratch the earlier date, the ${subject} is now on ${value}."]
    ask: ["When is the ${subject}?", "Which day did we end up with for the ${subject}?"]

  - kind: marked
    subject: [patient banner, dosage table, referral letter, allergy badge, signature block, audit trail]
    value: ${cl|med|pt|rx}-${any word}
    during: [0, 1.1]
    say: ["From now on, style the ${subject} with the class `${value}`.", "Always give the ${subject} the class `${value}`."]
    change: That rule about the ${subject} is withdrawn, design now wants `${value}` on it.
    ask: ["Which CSS class goes on the ${subject}?"]

  - kind: abandoned
    subject: [intake screen, chart screen, billing screen, search screen, print preview]
    value: 110..480
    during: [0.33, 0.72]
    trial: The ${subject} would get ${value} kB.
    say: ["The budget for the ${subject} is now ${value} kB.", "We've now agreed on ${value} kB for the ${subject}."]
    ask: ["How much JavaScript may the ${subject} load?"]

questions:
  - {kind: plot, ask: "Which practice tries the editor first?", answer: "${clinic}", about: [pilot]}
  - {kind: plot, ask: "How slow were the checks after splitting the repository?", answer: "${slowdown}", about: [checks, split, packages]}
