# The plot of `-s git:PATH`. The repository's commits are the background work.
include: team

steps:
  - say: We have a list of changes to make in this repository. I'll give them to you one at a time.
  - reply: Let me look at the layout first.
  - ls: .
  - reply: Ready for the first one.
  - work: 0.55
  - ask: 0.25
  - work: 0.8
  - ask: 0.3
  - work: 1.1
