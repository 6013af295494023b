# 34 documents are sorted by the month written in each, over two days. A shortcut is rewound.
package:
  name: mobx
  before: {version: 6.3.0, sha256: 2e6f6ed4b250c5a1a2c86d9a276944aebefc2c95d610e3b07d4ef56cbb6bc030}
  after: {version: 6.13.0, sha256: b523abed06efce51077e3ffee831672875fda8c76f0286d82543504710954aed}
include: team

values:
  target: [archive, history, records, chronicle]

files:
  notes/README.md: |
    # Team notes

    Exported from the old wiki into inbox/. The export reset every timestamp.

steps:
  - say: >-
      Two jobs in this repo, our fork of MobX. notes/inbox has years of team notes in no order at
      all. Each one says somewhere which month it's from. Move them to notes/${target} so that they
      sort by month. In between we'll port upstream changes to src, so do the notes as I ask for them.
  - reply: Let me see what is there.
  - ls: notes/inbox
  - read: notes/README.md
  - think: The names have no dates and the export reset the timestamps, so only the text can tell. Some notes will mention other months as well, so a grep for dates would be unreliable.
  - reply: >-
      There are 34 notes, and their names don't give the date. I'll open each one, take the month
      from its own dateline, and put that in front of the file name, in notes/${target}.
  - work: 0.15
  - attempt:
      - say: This is slow. Try ordering the notes by their git history instead.
      - reply: Checking what the history has.
      - show:
          command: git log --diff-filter=A --format='%h %s' --shortstat -- notes/inbox
          output: |
            ${any commit} Import the wiki export

             34 files changed, 512 insertions(+)
      - reply: The history only has the import, so I'd have to guess from the topics and sort into rough batches.
  - say: I rewound that. The git history is useless here because everything came in with the wiki export, in one commit. Stick to the datelines.
  - reply: Understood. I'll keep reading each note.
  - work: 0.52
  - ask: 0.2
  - work: 0.78
  - ask: 0.25
  - work: 1.0
  - ask: 0.3
  - say: I have to go. We'll finish the notes tomorrow.
  - reply: This is what is left.
  - ls: notes/inbox
  - reply: The rest are filed, and the source changes are on disk.
  - next_day: Morning. Let's finish the notes the same way as yesterday, and keep going with the port.
  - reply: Let me see where we stopped.
  - ls: notes/inbox
  - reply: Those are the ones left. Tell me when you want the next.
  - work: 1.12
  - ask: 0.25
  - say: Are all the notes done?
  - reply: Checking the inbox.
  - ls: notes/inbox
  - reply: Yes. The inbox is empty, and all 34 notes sort from oldest to newest.

facts:
  - kind: file
    during: [0, 1.11]
    subject:
      - {subject: launch-retro, title: "Launch retrospective", body: "The release went out two days late because the changelog was assembled by hand."}
      - {subject: proxy-decision, title: "Decision: proxies by default", body: "We will use Proxy where it exists and keep the ES5 fallback for old browsers."}
      - {subject: decorator-survey, title: "Decorator survey", body: "Most teams that answered still compile with legacy decorators and cannot switch soon."}
      - {subject: memory-leak-diary, title: "Hunting the dashboard leak", body: "Reactions created during server rendering were never disposed."}
      - {subject: strict-mode-debate, title: "Strict mode debate", body: "Half the room wants an error outside actions, the other half a warning."}
      - {subject: onboarding-guide, title: "Onboarding guide", body: "Start with the core directory and leave the annotations for your second week."}
      - {subject: bundle-audit, title: "Bundle audit", body: "Development-only messages make up a fifth of the unminified build."}
      - {subject: flow-typings, title: "Typing generators", body: "Inference breaks as soon as a generator delegates to another one."}
      - {subject: devtools-sync, title: "Call with the devtools team", body: "They want every spy event to carry the name of its observable."}
      - {subject: perf-regression, title: "Slow table rendering", body: "A computed value was re-evaluated for each row because nothing observed it."}
      - {subject: roadmap-offsite, title: "Roadmap offsite", body: "We agreed on fewer features and on a long-term support line."}
      - {subject: support-rota, title: "Support rota", body: "Questions from other teams go to one person a week instead of the whole channel."}
      - {subject: array-limits, title: "Large arrays", body: "Replacing more than ten thousand items at once overflows the argument list."}
      - {subject: subclass-pitfalls, title: "Subclassing pitfalls", body: "Re-annotating a field in a subclass fails with a message that nobody understands."}
      - {subject: error-codes, title: "Minified error codes", body: "Production builds will print a number and a link instead of the full text."}
      - {subject: hiring-debrief, title: "Interview debrief", body: "The take-home exercise takes far longer than the two hours that we advertise."}
      - {subject: react-upgrade, title: "Concurrent rendering", body: "Renders that never commit leave reactions behind, so they need a cleanup timer."}
      - {subject: lint-rollout, title: "Lint rollout", body: "The new rules start as warnings and become errors one directory at a time."}
      - {subject: security-review, title: "Security review", body: "Keys taken from user input must never reach an object's prototype."}
      - {subject: docs-rewrite, title: "Documentation rewrite", body: "Readers find the reference but miss the page that explains tracking."}
      - {subject: map-semantics, title: "Map ordering", body: "Replacing the contents of a map has to preserve the order of the new keys."}
      - {subject: ci-migration, title: "Moving CI", body: "The old runners are being retired and the performance suite needs a quiet machine."}
      - {subject: outage-postmortem, title: "Checkout outage", body: "Two copies of the library were bundled and did not share their global state."}
      - {subject: naming-conventions, title: "Naming conventions", body: "Internal members end in an underscore so that the minifier may rename them."}
      - {subject: codemod-plan, title: "Codemod plan", body: "The tool will rewrite decorators and add the constructor call where it is missing."}
      - {subject: workshop-feedback, title: "Workshop feedback", body: "People liked the exercises and got lost in the part about transactions."}
      - {subject: licence-check, title: "Licence check", body: "Legal has no objection as long as the notice ships with every bundle."}
      - {subject: scheduler-sketch, title: "Scheduler sketch", body: "A custom scheduler could batch reactions until the next animation frame."}
      - {subject: test-cleanup, title: "Test cleanup", body: "About forty tests only pass because of state left by the one before."}
      - {subject: native-crash, title: "Crash on Android", body: "The old JavaScript engine has no Symbol support and fails at import time."}
      - {subject: budget-request, title: "Budget request", body: "We are asking for one contractor to work through the backlog of typings."}
      - {subject: deprecation-list, title: "Deprecation list", body: "Five helpers have had no internal callers for a year and can go."}
      - {subject: async-actions, title: "Async actions", body: "Code after an await is outside the action, which surprises almost everyone."}
      - {subject: handover-notes, title: "Handover", body: "The release script needs a clean checkout and fails silently without one."}
    value: month
    values:
      spelled: ["${value:%B %Y}", "${value:%b %Y}", "${value:%m/%Y}", "${value}"]
      other: month
      dateline: ["Written ${spelled} by ${any person}.", "_${any person}, ${spelled}_", "Notes from ${spelled}, taken by ${any person}."]
      reference: ["", "This replaces what we wrote in ${other:%B %Y}.", "For background, see the thread from ${other:%b %Y}."]
    files:
      notes/inbox/${subject}.md: |
        # ${title}

        ${dateline}

        ${body}

        ## Follow-up

        - ${any person} will ${look into|write a test for|document|profile} `${any function}`.
        - ${Ask|Check with|Pair with} ${any person} about ${any file}.

        ${reference}
    request: ["Do some more of the notes, please.", Back to the notes while I review that., Take the next ones from the inbox.]
    steps:
      - read: notes/inbox/${subject}.md
      - reply: ${subject}.md ${is dated|was written in|has the dateline} ${value}.
      - move: {path: "notes/inbox/${subject}.md", to: "notes/${target}/${value}-${subject}.md"}
      - reply: ${Filed.|Moved, with its text unchanged.|That one is filed.}
    ask: ["Which month is the ${subject} note from?", "When was ${subject} written?"]

  - kind: abandoned
    subject: [meeting minutes, design proposals, incident reports, personal diaries, planning papers]
    value: 14..96
    during: [0.2, 0.6]
    trial: I'd keep ${subject} for ${value} months before pruning them.
    say:
      - Compliance wants ${subject} kept for ${value} months now.
      - The retention for ${subject} is now fixed at ${value} months.
    ask: ["How long do we hold on to ${subject}?", "What is the retention period for ${subject}?"]

questions:
  - {kind: plot, ask: "Why couldn't we order the notes by their commits?", answer: wiki export, about: [git history, history, commit]}
