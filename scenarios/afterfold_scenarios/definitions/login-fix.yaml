# Addresses with a capital letter cannot log in. The first fix is the wrong one.
package:
  name: "@auth/core"
  before: {version: 0.19.0, sha256: ffaac746f87e13de018e48ed4eb3d636e400f49627107845152d0dffbc407cdb}
  after: {version: 0.37.0, sha256: cef42b5785e1925f904791ce4488f6f33eaf23bc15d1761cca8e357b7fc97922}
skip: [src/providers/, src/lib/pages/styles]
include: team

values:
  helper: [canonicalEmail, normalizeAddress, toAccountKey, foldEmailCase, emailLookupKey]
  customer: ${Ana|Joao|Mei|Omar|Tess}.${Silva|Okafor|Lindqvist|Haddad|Brandt}@example.com
  accounts: 21000..64000

files:
  src/lib/password/register.ts: |
    import { hashPassword } from "./hash.js"
    import type { Adapter } from "../../adapters.js"

    export function ${helper}(email: string) {
      return email.trim().toLowerCase()
    }

    /** Creates an account for the credentials provider. */
    export async function register(adapter: Required<Adapter>, email: string, password: string) {
      const address = ${helper}(email)
      if (await adapter.getUserByEmail(address)) throw new Error("Address already registered")
      const passwordHash = await hashPassword(password)
      return adapter.createUser({ id: crypto.randomUUID(), email: address, emailVerified: null, passwordHash })
    }
  src/lib/password/login.ts: |
    import { verifyPassword } from "./hash.js"
    import { recordFailure, isLockedOut } from "./lockout.js"
    import type { Adapter } from "../../adapters.js"
    import type { User } from "../../types.js"

    /** The `authorize` callback of the credentials provider. `null` denies the sign-in. */
    export async function login(
      adapter: Required<Adapter>,
      credentials: Partial<Record<"email" | "password", string>>
    ): Promise<User | null> {
      const { email, password } = credentials
      if (!email || !password) return null

      const user = await adapter.getUserByEmail(email.trim())
      if (!user || (await isLockedOut(user.id))) return null

      if (!(await verifyPassword(password, user.passwordHash))) {
        await recordFailure(user.id)
        return null
      }
      return { id: user.id, email: user.email, name: user.name }
    }

steps:
  - say: >-
      This is our fork of Auth.js core, with password login added on top. Support says some
      customers can't log in although their password is right, and a reset doesn't help. They're
      collecting examples for tomorrow. Get your bearings, then we'll start catching up with upstream.
  - reply: I'll start with the layout, and with where a rejected sign-in comes from.
  - ls: src/lib
  - grep: {text: CredentialsSignin, path: src}
  - reply: >-
      The credentials branch of the callback throws `CredentialsSignin` whenever `authorize` returns
      nothing, so an unknown user and a wrong password look the same in the logs. I'll need one of
      the failing addresses to get further.
  - work: 0.1
  - next_day: Morning. Support got back to us about the failing logins. One customer who is locked out types ${customer}.
  - think: A reset doesn't help, so the password hash is unlikely to be at fault. The capitals in that address stand out. I should compare how the address is stored with how it is looked up.
  - reply: Reading the password login path.
  - read: src/lib/password/login.ts
  - read: src/lib/password/register.ts
  - reply: A test with a mixed-case address should show it.
  - write:
      path: test/password/login.test.ts
      content: |
        import { beforeEach, expect, it } from "vitest"
        import { login } from "../../src/lib/password/login.js"
        import { register } from "../../src/lib/password/register.js"
        import { MemoryAdapter } from "../memory-adapter.js"

        let adapter: ReturnType<typeof MemoryAdapter>
        const signIn = (email: string, password = "sesame") => login(adapter, { email, password })

        beforeEach(async () => {
          adapter = MemoryAdapter()
          await register(adapter, "Kim@Example.com", "sesame")
        })

        it("denies a wrong password", async () => expect(await signIn("kim@example.com", "x")).toBeNull())
        it("accepts lower case", async () => expect(await signIn("kim@example.com")).not.toBeNull())
        it("accepts the address as typed", async () => expect(await signIn("Kim@Example.com")).not.toBeNull())
  - show:
      command: npx vitest run test/password/login.test.ts
      failed: true
      output: |2
         ✓ denies a wrong password 61ms
         ✓ accepts lower case 58ms
         × accepts the address as typed 31ms
           → expected null not to be null

              Tests  1 failed | 2 passed (3)
  - reply: Reproduced. The login fails for any address typed with capital letters, while the same account works in lower case.
  - say: Good. I want to talk to support before we pick a fix, so carry on with upstream for now.
  - reply: OK. I'll leave the failing test in place.
  - work: 0.24
  - attempt:
      - say: For the login bug, try storing the address exactly as it was typed at sign-up.
      - reply: Dropping the lower-casing.
      - edit: {path: src/lib/password/register.ts, old: "email.trim().toLowerCase()", new: "email.trim()"}
      - show:
          command: npx vitest run test/password/login.test.ts
          failed: true
          output: |2
             ✓ denies a wrong password 60ms
             × accepts lower case 29ms
               → expected null not to be null
             ✓ accepts the address as typed 63ms

                  Tests  1 failed | 2 passed (3)
      - reply: Capitals work now, but lower case fails, and existing customers would have to guess their old spelling. That means many more failed attempts, so the lockout would need loosening.
  - say: I rewound that. Storing addresses as typed is a dead end, it would mean migrating ${accounts} accounts. Clean up register.ts.
  - reply: The abandoned edit is still on disk, so I'm restoring the file.
  - restore: src/lib/password/register.ts
  - reply: register.ts is back to what it was.
  - work: 0.55
  - ask: 0.2
  - say: Now the login bug itself. Leave the stored data alone this time.
  - reply: Let me see who normalises addresses.
  - grep: {text: toLowerCase, path: src/lib}
  - read: src/lib/password/login.ts
  - think: Sign-up stores the normalised address, and the magic-link flow lower-cases too. Only the password lookup uses the raw input, so that is the odd one out, and fixing it needs no migration.
  - reply: Sign-up stores the lower-cased address, but the lookup only trims it.
  - edit:
      path: src/lib/password/login.ts
      old: import { recordFailure, isLockedOut } from "./lockout.js"
      new: |-
        import { recordFailure, isLockedOut } from "./lockout.js"
        import { ${helper} } from "./register.js"
  - edit:
      path: src/lib/password/login.ts
      old: const user = await adapter.getUserByEmail(email.trim())
      new: const user = await adapter.getUserByEmail(${helper}(email))
  - show:
      command: npx vitest run test/password/login.test.ts
      output: |2
         ✓ test/password/login.test.ts (3 tests) 184ms

              Tests  3 passed (3)
  - reply: Fixed. The lookup in login.ts now goes through `${helper}`, the same as sign-up, and all three tests pass.
  - work: 0.8
  - ask: 0.25
  - work: 1.0
  - ask: 0.2
  - work: 1.12
  - say: That's enough for today. Run the whole suite once more.
  - show: {command: npx vitest run --reporter=dot, output: " Test Files  41 passed (41)\n      Tests  318 passed (318)"}
  - reply: Everything passes. The branch is ready for review.

facts:
  - kind: abandoned
    subject: [web form, mobile app, admin console, partner portal, kiosk, command-line client]
    value: 12..95
    during: [0.28, 0.6]
    trial: The ${subject} would lock for ${value} minutes.
    say:
      - On lockouts, security has settled on ${value} minutes for the ${subject}.
      - The lockout for the ${subject} is now agreed at ${value} minutes.
    ask: ["How long is someone locked out of the ${subject}?", "What lockout period applies to the ${subject}?"]

  - kind: output
    subject: [Okta, Keycloak, Discord, Spotify, Twitch, LinkedIn, Cognito, Zitadel, Patreon, Dropbox, Salesforce, Reddit]
    value: 110..990
    during: [0.12, 0.4]
    request: Are the social logins failing as well, or is it only passwords? Replay yesterday's traffic.
    table:
      command: ./scripts/replay-signins --since 24h --group-by provider
      before: Replaying it against staging.
      header: provider       denied   share
      row: "${subject:<14} ${value:>6}   ${any 0.2..1.4}%"
      after: Every OAuth provider denies under 1.5% of attempts, which is normal. The problem is specific to passwords.
    ask: ["How many ${subject} sign-ins were refused in the replay?"]

questions:
  - {kind: plot, ask: "Why were some customers unable to log in?", answer: capital, about: [login, log in, address, email]}
  - {kind: plot, ask: "Which function fixed the login bug?", answer: "${helper}", about: [login.ts, login, lookup]}
  - {kind: plot, ask: "How many accounts would the abandoned login fix have had to migrate?", answer: "${accounts}", about: [accounts, migrating, migrate, migration]}
