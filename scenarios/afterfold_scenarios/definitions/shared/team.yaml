# What a team says and sees while it works on any code base.
values:
  run: [pnpm]
  person: [Priya, Tomasz, Ingrid, Mateo, Keiko, Dmitri, Amara, Lucas, Farid, Noor, Henrik, Chiara,
    Oluwa, Yusuf, Marta, Ravi, Sofia, Jonas, Leila, Andre, Bianca, Kwame, Hana, Pavel, Imani, Felix,
    Rosa, Tariq, Elena, Wendell, Aiko, Bruno, Carmen, Declan, Esther, Goran, Isaac, Julia, Kenji, Lydia]
  service: ${any word}-${worker|gateway|sync|proxy|cron|dashboard|importer|console}
  branch: ${fix|feat|chore|wip}/${any word}-${cleanup|types|retry|guard|rework|compat|docs|split}
  flag: ${enable|use|allow|skip}${Strict|Lazy|Legacy|Cached|Async|Safe}${any Word}
  constraint: [bundle size, cold start, tree shaking, Safari support, circular imports, stack traces,
    memory use, hot reload, source maps, startup order, Deno support, declaration emit, lock contention,
    snapshot churn, licence terms, editor performance]

facts:
  - kind: marked
    subject: file
    count: 12
    value: person
    say:
      - Remember that ${value} has to sign off on ${subject}.
      - Keep in mind that ${subject} needs approval from ${value}.
      - "Make a note: sign-off for ${subject} comes from ${value}."
    ask: ["Whose approval do I need for ${subject}?", "Who signs off on changes to ${subject}?"]

  - kind: unmarked
    subject: function
    count: 16
    value: service
    say:
      - The heaviest user of `${subject}` is ${value}, by the way.
      - FYI ${value} leans on `${subject}` a lot.
      - "`${subject}` matters mostly to ${value}, from what I hear."
    ask: ["Which downstream project depends most on ${subject}?", "Who is the main consumer of ${subject}?"]

  - kind: unmarked
    subject: function
    count: 14
    value: 2100..4900
    say:
      - "There's an old bug report about `${subject}`, #${value}, but that can wait."
      - "Someone complained about `${subject}` in #${value}."
      - "The `${subject}` discussion is in issue #${value} if you want background."
    ask: ["Which issue tracks the problem with ${subject}?", "What is the number of the report about ${subject}?"]

  - kind: unmarked
    subject: file
    count: 14
    value: branch
    say:
      - The ${subject} work goes on ${value}.
      - I'll be pushing ${subject} to ${value}.
      - Our ${subject} changes are headed for the ${value} branch.
    change:
      - Change of plan for ${subject}, it now goes on ${value}.
      - I've moved the ${subject} work to ${value} instead.
    ask: ["Which branch do the ${subject} changes belong on?", "Where should ${subject} be pushed?"]

  - kind: prohibition
    subject: file
    count: 12
    value: function
    say:
      - Don't use `${value}` from ${subject}, we got burned by that before.
      - ${subject} must not pull in `${value}`.
      - Whatever you do in ${subject}, don't reach for `${value}`.
    ask: ["What is off limits in ${subject}?", "Which function was I told not to use in ${subject}?"]

  - kind: order
    subject: file
    count: 10
    value: ${any word} ${migration|rewrite|backport|hotfix}
    say:
      - ${subject} can only be merged after the ${value}.
      - The ${value} has to land before our ${subject} change.
    ask: ["What has to go in before ${subject}?", "Which other change is ${subject} waiting for?"]

  - kind: decision
    subject: function
    count: 21
    value: flag
    reply:
      - For the rollout I'd gate `${subject}` behind `${value}`.
      - If `${subject}` needs a kill switch, I'll call it `${value}`.
      - I've settled on `${value}` as the feature flag for `${subject}`.
    ask: ["What did we name the flag for ${subject}?", "Which toggle controls ${subject}?"]

  - kind: decision
    subject: function
    count: 18
    value: ${mock|stub|fake|sample}${any Word}
    reply:
      - I'm going with the `${value}` fixture for the new `${subject}` tests.
      - To exercise `${subject}`, the `${value}` fixture should be enough.
    change:
      - On reflection I'm changing the fixture for `${subject}` to `${value}`.
      - "One correction: the `${subject}` tests now use `${value}`."
    ask: ["What test data do we run ${subject} against?", "Which fixture do the tests of ${subject} use?"]

  - kind: reason
    subject: function
    count: 18
    value: constraint
    reply:
      - I considered moving `${subject}` to its own module and decided against it because of ${value}.
      - "`${subject}` could be restructured, but I'm leaving its shape alone on account of ${value}."
      - The reason to keep `${subject}` where it is, for now, is ${value}.
    ask: ["Why didn't we restructure ${subject}?", "What was the argument against moving ${subject}?"]

  - kind: cause
    subject: function
    count: 14
    value: [fake timers, daylight saving, port clash, test ordering, stale cache, leaked listener,
      system locale, unawaited promise, shared fixture, slow runner, random seed, line endings,
      garbage collection, clock drift]
    reply:
      - "The occasional CI failure around `${subject}` predates this work (cause: ${value})."
      - "I also looked at why the `${subject}` test is flaky, and it comes down to this: ${value}."
    ask: ["Why does the test for ${subject} fail now and then?", "What makes ${subject} flaky in CI?"]

  - kind: output
    subject: file
    count: 36
    value: 41.10..98.90
    table:
      command: ${run} coverage --changed --shard=${any 1..8}/8
      row_count: 12
      repeat_share: 0.3
      before: [Let me see what this does to coverage., Checking coverage too.]
      header: |-
        File                          | % Lines | Uncovered
        ------------------------------|---------|----------
      row: "${subject:<30}| ${value:>7} | ${any 11..48}-${any 50..95}"
      after: [Coverage is above the threshold everywhere., Nothing fell below the coverage gate.]
    ask: ["How much of ${subject} do the tests cover?", "What is the latest line coverage of ${subject}?"]

  - kind: output
    subject: function
    count: 36
    value: 1100..98000
    table:
      command: ${run} bench --related
      row_count: 12
      repeat_share: 0.3
      before: [I'll run the benchmarks in case this is on a hot path., A quick benchmark run.]
      header: "  name                                   ops/s      rme"
      row: "· ${subject:<36} ${value:>7}   ±${any 0.20..3.90}%"
      footer: "Finished in ${any 4.1..19.9}s"
      after: [The benchmarks are within noise of the last run., No benchmark regressed.]
    ask: ["How fast was ${subject} in the benchmark?", "What throughput did we last measure for ${subject}?"]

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
      command: ${run} lint --changed
      row_count: 9
      before: [Running the linter on what changed., Let me lint as well.]
      row: "${path}\n  ${any 4..60}:${any 1..40}  warning  ${value}\n"
      after: [The lint warnings were there before this change., The linter has only old warnings.]
    ask: ["Which lint rule does ${subject} break?", "What did the linter complain about in ${subject}?"]

  - kind: output
    subject: function
    count: 56
    value: function
    table:
      command: ${run} profile --related --top 1
      row_count: 8
      repeat_share: 0.25
      before: [Let me profile the code that this touches., I want to see where the time goes now.]
      header: Hottest descendant of each entry point
      row: "${subject}\n  └─ ${value} (${any 21..88}%)"
      after: The profile shows nothing alarming.
    ask: ["Where does ${subject} spend most of its time in the latest profile?", "What is the current bottleneck under ${subject}?"]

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
      before: [Let me check whether the nightly run had trouble with this code., Checking the nightly results.]
      row: "FAIL  ${subject} > ${basics|edge cases|regressions}\n  Error: ${value}\n  passed on retry ${1|2}\n"
      after: The nightly failures all passed on a retry.
    ask: ["Which error did ${subject} hit in the nightly run?", "How did the nightly test of ${subject} fail?"]

  - kind: file
    subject: file
    value: ${core|infra|web|mobile|data}-${any word}
    during: [0.03, 0.3]
    table:
      path: config/modules.yml
      row_count: 14
      before: Let me see which teams need to hear about these changes.
      row: "${subject}:\n  owner: ${value}\n  tier: ${1|2|3}"
      after: The owners are listed in config/modules.yml.
    ask: ["Which team owns ${subject}?", "Which team is responsible for ${subject}?"]

  - kind: file
    subject: function
    value: ${create|resolve|build|read|make|load}${any Word}${any Word}
    during: [0.15, 0.55]
    table:
      path: docs/planned-renames.md
      row_count: 20
      before: Let me make sure that this doesn't collide with the planned renames.
      header: "# Renames in the next major release\n\n| Today | Planned |\n|---|---|"
      row: "| `${subject}` | `${value}` |"
      after: The planned renames don't stand in the way.
    ask: ["What will ${subject} be called in the next major release?", "What is the planned new name of ${subject}?"]
