// Answers a JSON list of questions on stdin with the real pi package. Calls no model.
// Usage: node pi_driver.mjs PACKAGE_FOLDER
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import threads from "node:worker_threads";
import zlib from "node:zlib";

const core = (name) => import(pathToFileURL(join(process.argv[2], "dist/core", `${name}.js`)));
const sessions = await core("session-manager");
const compaction = await core("compaction/compaction");
const branches = await core("compaction/branch-summarization");
const utils = await core("compaction/utils");
const wording = await core("messages");

const scratch = mkdtempSync(join(tmpdir(), "pi-driver-"));
const flatten = (messages) => utils.serializeConversation(wording.convertToLlm(messages));
const fixedReply = async () => ({
  result: async () => ({
    content: [{ type: "text", text: "SUMMARY" }],
    stopReason: "stop",
    usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: {} },
  }),
});

async function describe({ path, settings, window, destination, branchBudget }) {
  // pi rewrites older files when it opens them.
  const copy = join(scratch, "session.jsonl");
  copyFileSync(path, copy);
  const session = sessions.SessionManager.open(copy, scratch);
  const entries = session.getEntries();
  const position = (id) => entries.findIndex((entry) => entry.id === id);
  const branch = session.getBranch();
  const projection = sessions.buildSessionProjection(branch);
  const { messages } = session.buildSessionContext();
  const { tokens } = compaction.estimateProjectedContextTokens(projection, branch);

  let cut = null;
  const plan = compaction.prepareCompaction(branch, settings);
  if (plan) {
    const none = undefined;
    const saved = await compaction.compact(plan, {}, none, none, none, none, none, fixedReply);
    cut = {
      firstKept: position(plan.firstKeptEntryId),
      splitTurn: plan.isSplitTurn,
      tokensBefore: plan.tokensBefore,
      previousSummary: plan.previousSummary ?? null,
      counts: [plan.messagesToSummarize.length, plan.turnPrefixMessages.length],
      history: flatten(plan.messagesToSummarize),
      prefix: flatten(plan.turnPrefixMessages),
      files: saved.details,
      summary: saved.summary,
    };
  }

  const target = destination === null ? null : entries[destination].id;
  const left = branches.collectEntriesForBranchSummary(session, session.getLeafId(), target).entries;
  // pi throws on null content here, though it reads it as empty everywhere else.
  for (const { message } of left) if (message?.content === null) message.content = [];
  const abandoned = branches.prepareBranchEntries(left, branchBudget);
  return {
    entries: entries.length,
    messageTokens: messages.map(compaction.estimateTokens),
    transcript: flatten(messages),
    tokens,
    shouldCompact: compaction.shouldCompact(tokens, window, settings),
    cut,
    branch: {
      entries: left.map((entry) => position(entry.id)),
      messageTokens: abandoned.messages.map(compaction.estimateTokens),
      transcript: flatten(abandoned.messages),
      files: utils.computeFileLists(abandoned.fileOps),
    },
  };
}

async function settings({ project, user, model }) {
  // This module loads an HTTP client, unused here, that expects two functions new in Node 22.
  zlib.createZstdDecompress ??= () => {};
  threads.markAsUncloneable ??= () => {};
  const { SettingsManager } = await core("settings-manager");
  const manager = SettingsManager.create(project, user);
  const [provider, id] = model.split("/");
  return {
    ...manager.getCompactionSettings({ provider, id }),
    branchReserveTokens: manager.getBranchSummarySettings().reserveTokens,
  };
}

function intros() {
  const firstLine = (text) => text.split("\n")[0];
  return [wording.BRANCH_SUMMARY_PREFIX, wording.COMPACTION_SUMMARY_PREFIX].map(firstLine);
}

// Seconds that each round takes to load a version 3 file, project it and find the cut.
function time({ path, rounds }) {
  return Array.from({ length: rounds }, () => {
    const start = performance.now();
    const session = sessions.SessionManager.open(path, scratch);
    session.buildSessionContext();
    compaction.prepareCompaction(session.getBranch(), compaction.DEFAULT_COMPACTION_SETTINGS);
    return (performance.now() - start) / 1000;
  });
}

const handlers = { describe, settings, intros, time };
try {
  const answers = [];
  for (const question of JSON.parse(readFileSync(0, "utf8"))) {
    answers.push(await handlers[question.ask](question));
  }
  process.stdout.write(JSON.stringify(answers));
} finally {
  rmSync(scratch, { recursive: true });
}
