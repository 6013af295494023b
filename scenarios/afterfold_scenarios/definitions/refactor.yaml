# `charge(amount, currency, account)` becomes `payments.charge({...})`, one caller at a time.
package:
  name: "@trpc/server"
  before: {version: 10.9.0, sha256: 697617ca6f6ed068c9c32c3582a18d4c75362c92f45ca3f834b5536edb2f3b7f}
  after: {version: 10.45.0, sha256: 418c15efd08b92c3dcdc4104b585720299a4e479d93ef53ec1486b4b3105b0bd}
include: team

values:
  key: [idempotencyKey, dedupeKey, requestToken, replayKey, attemptKey]
  duplicates: 110..480

files:
  app/payments/client.ts: |
    import { post } from './http';

    /** Charges an account. `post` retries twice after a timeout. */
    export function charge(amount: number, currency: string, account: string) {
      return post('/charges', { amount, currency, account });
    }

steps:
  - say: >-
      Finance found ${duplicates} double charges last month. app/ is our billing API and src/ is the
      copy of tRPC that it runs on, which is overdue for an update as well. Start with the payments client.
  - reply: Reading the client and finding its callers.
  - read: app/payments/client.ts
  - grep: {text: "await charge(", path: app}
  - think: The request is retried after a timeout, and nothing lets the processor recognise the retry. If the first attempt did go through, the customer pays twice. Only the caller knows what makes a charge unique.
  - reply: >-
      The double charges come from retries: `post` repeats a timed-out request, and the processor
      can't tell that it has seen it. I'll add an API that requires a key, and keep the old function
      until its last caller is gone.
  - edit:
      path: app/payments/client.ts
      old: /** Charges an account. `post` retries twice after a timeout. */
      new: |-
        export const payments = {
          charge(order: { amount: number; currency: string; account: string; ${key}: string }) {
            const { ${key}, ...body } = order;
            return post('/charges', body, { 'Idempotency-Key': ${key} });
          },
        };

        /** @deprecated Use `payments.charge`. */
  - reply: "`payments.charge` is in, with a required `${key}` field. The callers can move over one at a time."
  - work: 0.2
  - attempt:
      - say: Couldn't we skip the other callers? Have the old function make up a random key by itself.
      - reply: Trying that.
      - edit:
          path: app/payments/client.ts
          old: "{ amount, currency, account });"
          new: "{ amount, currency, account }, { 'Idempotency-Key': crypto.randomUUID() });"
      - reply: That covers the retries inside `post`, so we could allow the queues more attempts.
  - say: I rewound that. A random key does not protect against queue redelivery, since each run would make a new one. Take it out again.
  - reply: Removing it from the file.
  - edit:
      path: app/payments/client.ts
      old: "{ amount, currency, account }, { 'Idempotency-Key': crypto.randomUUID() });"
      new: "{ amount, currency, account });"
  - reply: Reverted. We go on caller by caller.
  - work: 0.54
  - ask: 0.2
  - say: All callers are on the new API. Now each one needs its own deadline too; we'll go through them again as we go.
  - reply: OK. I'll take them in turn.
  - work: 0.8
  - ask: 0.25
  - work: 1.02
  - ask: 0.3
  - next_day: Morning. Is anything still using the deprecated charge function?
  - grep: {text: "await charge(", path: app}
  - reply: Nothing is. It can be deleted once this is deployed.
  - work: 1.12

facts:
  - kind: decision
    during: [0.01, 0.5]
    subject:
      - {subject: renewSubscription, table: subscriptions, amount: planPrice}
      - {subject: upgradePlan, table: upgrades, amount: proratedDifference}
      - {subject: purchaseSeats, table: seatOrders, amount: seatTotal}
      - {subject: settleInvoice, table: invoices, amount: amountDue}
      - {subject: topUpWallet, table: walletTopUps, amount: requestedCredit}
      - {subject: billOverage, table: usageReports, amount: overageCost}
      - {subject: collectLateFee, table: reminders, amount: lateFee}
      - {subject: buyGiftCard, table: giftCards, amount: faceValue}
      - {subject: convertTrial, table: trials, amount: firstPayment}
      - {subject: extendDomain, table: domains, amount: registrarFee}
      - {subject: orderHardware, table: shipments, amount: grossPrice}
      - {subject: captureDeposit, table: reservations, amount: depositAmount}
    value: ${bil|chg|pay|txn|ord}_${any word}
    files:
      app/billing/${subject}.ts: |
        import { z } from 'zod';
        import { TRPCError } from '../../src';
        import { charge } from '../payments/client';
        import { accountProcedure } from '../trpc';

        export const ${subject} = accountProcedure
          .input(z.object({ id: z.string().uuid() }))
          .mutation(async ({ ctx, input }) => {
            const row = await ctx.db.${table}.findUnique({ where: { id: input.id } });
            if (!row || row.accountId !== ctx.account.id) {
              throw new TRPCError({ code: 'NOT_FOUND' });
            }
            if (row.${paidAt|chargedAt|settledAt}) {
              throw new TRPCError({ code: 'CONFLICT', message: 'Already paid' });
            }
            const receipt = await charge(row.${amount}, row.currency, ctx.account.id);
            await ctx.db.${table}.update({ where: { id: row.id }, data: { receiptId: receipt.id } });
            ctx.log.info({ receipt: receipt.id }, '${subject} succeeded');
            return { receiptId: receipt.id };
          });
    steps:
      - say: ${Move|Switch|Please migrate} ${subject} ${to the new payments API.|over to payments.charge.|off the old charge call.}
      - read: app/billing/${subject}.ts
      - think: One row of `${table}` must be paid once, so its id makes the charge unique. It needs a prefix, or ids from two tables could collide.
      - edit: {path: "app/billing/${subject}.ts", old: "import { charge }", new: "import { payments }"}
      - edit:
          path: app/billing/${subject}.ts
          old: "    const receipt = await charge(row.${amount}, row.currency, ctx.account.id);"
          new: |2-
                const receipt = await payments.charge({
                  amount: row.${amount},
                  currency: row.currency,
                  account: ctx.account.id,
                  ${key}: '${value}:' + row.id,
                });
      - reply: "`${subject}` is migrated, and its keys start with `${value}`."
    ask: ["What prefix do the keys of ${subject} have?", "How does ${subject} label its charges for deduplication?"]

  - kind: decision
    during: [0.56, 1]
    subject:
      - {subject: renewSubscription, amount: planPrice}
      - {subject: upgradePlan, amount: proratedDifference}
      - {subject: purchaseSeats, amount: seatTotal}
      - {subject: settleInvoice, amount: amountDue}
      - {subject: topUpWallet, amount: requestedCredit}
      - {subject: billOverage, amount: overageCost}
      - {subject: collectLateFee, amount: lateFee}
      - {subject: buyGiftCard, amount: faceValue}
    value: 2100..9900
    steps:
      - say: ${Give|Now give} ${subject} ${its deadline.|a deadline on the charge.}
      - reply: I changed that file earlier, so I need its current text.
      - read: app/billing/${subject}.ts
      - edit:
          path: app/billing/${subject}.ts
          old: |2-
                  amount: row.${amount},
                  currency: row.currency,
          new: |2-
                  amount: row.${amount},
                  currency: row.currency,
                  signal: AbortSignal.timeout(${value}),
      - reply: "`${subject}` now gives up after ${value} ms."
    ask: ["How long does ${subject} wait for the processor?", "What timeout did we set in ${subject}?"]

  - kind: abandoned
    subject: [renewal queue, dunning queue, refund queue, payout queue, webhook queue]
    value: 11..60
    during: [0.24, 0.6]
    trial: The ${subject} would get ${value} attempts.
    say:
      - Ops have now capped the ${subject} at ${value} attempts.
      - The ${subject} is now set to ${value} attempts, by the way.
    ask: ["How often may a job in the ${subject} be retried?"]

questions:
  - {kind: plot, ask: "Why were customers billed twice?", answer: retries, about: [double charges, charged twice, billed twice, duplicate charges]}
  - {kind: plot, ask: "What would a random key have failed to protect against?", answer: queue redelivery, about: [random key, random UUID]}
  - {kind: plot, ask: "How many duplicate payments did finance report?", answer: "${duplicates}", about: [double charges, duplicate charges, finance]}
