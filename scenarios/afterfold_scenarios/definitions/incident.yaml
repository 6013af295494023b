# Bookings time out because a failed query keeps its connection. The evidence is in the logs.
package:
  name: mongodb
  before: {version: 6.0.0, sha256: aaf1c19b0d4e8335ca1624c9e0b266f10515a2ddd71e126fcc0166494473b14a}
  after: {version: 6.5.0, sha256: 8877184f61bd2345a84871ca537c15d6a705afa1c3a5e29f9b8e8a372aed9eca}
include: team

values:
  helper: [withConnection, runOnPool, borrowConnection, usePooledSocket]
  trigger: [duplicate key, write conflict, document validation]
  pool_size: 24..96
  pod: booking-${any commit}
  noise:
    - ${any time} DEBUG ${any function} ${ok|done|skipped} in ${any 1..90}ms conn=${any 1..96}
    - ${any time} INFO  ${GET|POST} /v2/${seats|holds|fares|trips}/${any 10000..99999} ${200|200|201|304} ${any 8..95}ms
    - ${any time} DEBUG pool checkout ${started|succeeded} waiters=${any 0..40} source=${any file}
    - ${any time} INFO  heartbeat db-${0|1|2} rtt=${any 0.4..9.9}ms

files:
  app/db/pool.ts: |
    import type { Connection } from '../../src/cmap/connection';
    import { checkOut, pool } from './client';

    /** Runs `work` on one connection, so that a seat hold and its booking share a socket. */
    export async function ${helper}<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
      const connection = await checkOut(pool);
      const result = await work(connection);
      pool.checkIn(connection);
      return result;
    }
  deploy/booking.yaml: |
    replicas: 12
    database:
      maxPoolSize: ${pool_size}
      waitQueueTimeoutMS: 3000

steps:
  - say: >-
      We're paged: seat bookings time out, more of them every hour, and a restart only helps for a
      while. The log shipper is down too, so what a pod prints is gone once it rotates. The service
      runs on our patched copy of the MongoDB driver in src/, which is five releases behind.
  - reply: First, the error itself.
  - show:
      command: kubectl logs deploy/booking --tail 400 | grep -m3 ERROR
      output: |
        ${any time} ERROR POST /v2/holds MongoWaitQueueTimeoutError: Timed out while checking out a connection
        ${any time} ERROR POST /v2/holds MongoWaitQueueTimeoutError: Timed out while checking out a connection
        ${any time} ERROR GET /v2/seats MongoWaitQueueTimeoutError: Timed out while checking out a connection
  - grep: {text: WaitQueueTimeoutError, path: src}
  - read: deploy/booking.yaml
  - reply: >-
      Requests wait three seconds for a pooled connection and give up. Since a restart helps and
      then it creeps back, something is running out. It could be our code or the old driver.
  - say: Ops will keep restarting pods. Let's rule the driver out by porting the upstream changes, and look at the logs in between.
  - reply: OK. Tell me which file to start with.
  - work: 0.22
  - attempt:
      - say: They're all waiting for connections. Just make the pool much bigger.
      - reply: Raising it.
      - edit: {path: deploy/booking.yaml, old: "maxPoolSize: ${pool_size}", new: "maxPoolSize: 400"}
      - reply: The new connections fill up as well, and the database is near its own limit, so the other clients have to shrink.
  - say: I rewound that. A bigger pool only starves the other clients. Put the setting back.
  - restore: deploy/booking.yaml
  - reply: deploy/booking.yaml is restored.
  - work: 0.52
  - ask: 0.2
  - work: 0.7
  - say: Busy connections go up by exactly one with each failed statement. Look at our own pool helper.
  - reply: That would be a leak on the error path.
  - read: app/db/pool.ts
  - show:
      command: kubectl logs deploy/booking --since 1h | grep 'statement failed' | cut -d' ' -f5- | sort | uniq -c
      output: "    ${any 200..900} ${trigger} error"
  - think: If `work` rejects, the function exits before `checkIn`. That connection stays checked out for the life of the process, which matches both the slow creep and the effect of a restart.
  - reply: The leak is in `${helper}`. When `work` throws, the connection is never checked in.
  - edit:
      path: app/db/pool.ts
      old: |2
          const result = await work(connection);
          pool.checkIn(connection);
          return result;
      new: |2
          try {
            return await work(connection);
          } finally {
            pool.checkIn(connection);
          }
  - reply: Rolling it out. This replaces every pod, and their logs go with them.
  - show: {command: kubectl rollout restart deploy/booking, output: deployment.apps/booking restarted}
  - reply: The pool now stays level. The statements that set off the leak were ${trigger} errors, from two people holding one seat.
  - work: 0.8
  - ask: 0.25
  - work: 1.02
  - ask: 0.3
  - next_day: Morning. The fix has held overnight. Are yesterday's logs still there for the write-up?
  - show:
      command: kubectl logs deploy/booking --previous
      output: 'Error from server (BadRequest): previous terminated container "booking" not found'
      failed: true
  - reply: No. The pods were replaced, so there is only what we saw at the time.
  - work: 1.11

facts:
  - kind: output
    subject: function
    count: 24
    value: 3100..29000
    during: [0.02, 0.68]
    request: [What do the logs say now? Look for slow calls., It's creeping up again. Check a pod before it rotates.]
    table:
      command: kubectl logs ${any pod} --since 2m
      row_count: 6
      filler: ${any noise}
      filler_count: 8
      row: ${any time} WARN  slow call ${subject} blocked for ${value}ms
      after:
        - Several unrelated driver calls block for seconds while the heartbeats stay fast, so the database itself is healthy.
        - The slow calls have nothing in common except that they need a connection.
    ask: ["How long did ${subject} stall during the outage?", "What delay did the logs show for ${subject}?"]

  - kind: output
    subject: [Lisbon, Oslo, Vienna, Dublin, Prague, Madrid, Zurich, Warsaw, Athens, Helsinki, Milan, Ghent]
    value: 120..980
    during: [0.05, 0.6]
    request: [Which sales offices are hit? Support wants numbers., Support is asking about more offices.]
    table:
      command: kubectl exec ${any pod} -- ./bin/failed-holds --flush
      row_count: 6
      header: office      failed   oldest
      row: "${subject:<11} ${value:>6}   ${any 2..55}m"
      after: Every office in that batch has failures, so it isn't regional. Reading the counters resets them.
    ask: ["How many bookings failed in ${subject}?", "How badly was the ${subject} office affected?"]

  - kind: abandoned
    subject: [fare search, ticket printer, loyalty service, nightly export, refund worker]
    value: 11..95
    during: [0.26, 0.6]
    trial: The ${subject} would drop to ${value} connections.
    say:
      - The DBAs have now given the ${subject} ${value} connections.
      - The ${subject} is now limited to ${value} connections.
    ask: ["How large is the pool of the ${subject}?"]

questions:
  - {kind: plot, ask: "Which function caused the booking outage?", answer: "${helper}", about: [leak, leaked, outage, checked in]}
  - {kind: plot, ask: "What kind of failure made us lose connections?", answer: "${trigger}", about: [leak, statements, failed statement]}
