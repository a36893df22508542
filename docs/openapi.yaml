openapi: 3.1.0
info:
  title: Muster controller
  version: "1"
  description: >
    Every call needs a token's secret (the part between "muster:" and "@") as a bearer token, of a role in `x-roles`.
    "enrolled" is an agent's own credential. Calls marked `x-binary` carry the structs of src/protocol in the Protocol
    Buffers wire format; they are for Muster's own client and agents, and may change between versions.
servers:
  - url: https://{address}/api/v1
    variables: { address: { default: "localhost:6901" } }
security:
  - token: []

x-shared:
  readers: &readers [viewer, user, admin]
  users: &users [user, admin]
  admins: &admins [admin]
  run: &run { name: run, in: path, required: true, description: 'A number, or "last" for your own latest', schema: { type: string } }
  agent: &agent { name: agent, in: path, required: true, schema: { type: string } }
  project: &project { name: project, in: query, schema: { type: string } }
  repository: &repository
    name: repository
    in: query
    description: Where no project is named, this one, with the history that it inherits from the project "default"
    schema: { type: string }
  limit: &limit { name: limit, in: query, schema: { type: integer, default: 20, maximum: 10000 } }
  test-limit: &test-limit { name: limit, in: query, schema: { type: integer, default: 20, maximum: 100 } }
  complete: &complete { type: boolean, description: False while runs are still being indexed }
  figures: &figures { type: array, items: { $ref: "#/components/schemas/TestFigures" } }
  refusal: &refusal { $ref: "#/components/responses/Refusal" }
  binary: &binary { "200": { description: Binary }, default: *refusal }
  a-run: &a-run
    "200": { description: The run, content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } } }
    default: *refusal
  an-agent: &an-agent
    "200": { description: The agent, content: { application/json: { schema: { $ref: "#/components/schemas/Agent" } } } }
    default: *refusal
  tokens: &tokens
    "200":
      description: The tokens
      content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Token" } } } }
    default: *refusal

paths:
  /me:
    get:
      summary: Who the token stands for
      x-roles: *readers
      responses:
        "200":
          description: The token, and whether this is one machine's own history
          content:
            application/json:
              schema:
                allOf: [{ $ref: "#/components/schemas/Token" }]
                required: [local, url]
                properties:
                  local: { type: boolean }
                  url: { type: [string, "null"], description: Where others find the dashboard }
        default: *refusal
  /about:
    get:
      summary: The controller's version and clock, for `muster doctor`
      x-roles: [enrolled, agent, viewer, user, admin]
      responses: { "200": { description: An object, content: { application/json: { schema: { type: object } } } }, default: *refusal }
  /audit:
    get:
      summary: The log of administrative actions, the newest first
      x-roles: *admins
      parameters: [*limit]
      responses: { "200": { description: The actions, content: { application/json: { schema: { type: array } } } }, default: *refusal }
  /runs:
    get:
      summary: Runs, the newest first
      x-roles: *readers
      parameters:
        - *project
        - *limit
        - { name: before, in: query, description: The last id of the previous page, schema: { type: integer } }
        - { name: live, in: query, description: 1 for only those that have not ended, schema: { type: integer } }
        - { name: user, in: query, schema: { type: string } }
        - { name: state, in: query, schema: { enum: [passed, failed, incomplete, empty, cancelled] } }
        - { name: from, in: query, description: Submitted at or after this time in seconds since 1970, schema: { type: integer } }
        - { name: until, in: query, description: Submitted before this time, schema: { type: integer } }
        - { name: outcomes, in: query, description: 1 adds `outcomes` to each run, schema: { type: integer } }
        - name: labels
          in: query
          description: Labels that a run must have, each as a parameter such as `label.branch=main`
          style: form
          explode: true
          schema: { type: object, propertyNames: { pattern: '^label\.' }, additionalProperties: { type: string } }
      responses:
        "200":
          description: The runs
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Run" } } } }
        default: *refusal
    post: { summary: Submit a plan, x-roles: *users, x-binary: true, responses: *binary }
  /runs/{run}:
    get: { summary: One run, x-roles: *readers, parameters: [*run], responses: *a-run }
  /runs/{run}/cancel:
    post: { summary: Cancel one's own run; an admin may cancel any, x-roles: *users, parameters: [*run], responses: *a-run }
  /runs/{run}/secrets:
    post:
      summary: Supply the secrets of one's own run again, after a restart
      x-roles: *users
      x-binary: true
      parameters: [*run]
      responses: *binary
  /runs/{run}/rerun:
    post:
      summary: Run an ended run's plan again, with the files that it shipped
      x-roles: *users
      parameters: [*run]
      requestBody:
        content: { application/json: { schema: { properties: { failed_only: { type: boolean } } }, example: {} } }
      responses: *a-run
  /runs/{run}/log:
    get:
      summary: A page of what happened in a run
      x-roles: *readers
      parameters:
        - *run
        - { name: from, in: query, description: The previous page's `next`, schema: { type: integer, default: 0 } }
      responses:
        "200": { description: The page, content: { application/json: { schema: { $ref: "#/components/schemas/Log" } } } }
        default: *refusal
  /runs/{run}/output:
    get:
      summary: An attempt's whole message and output
      x-roles: *readers
      parameters: [*run, { name: key, in: query, required: true, description: From the log, schema: { type: string } }]
      responses:
        "200":
          description: The text
          content:
            application/json:
              schema: { required: [message, output], properties: { message: { type: string }, output: { type: string } } }
        default: *refusal
  /runs/{run}/artifact:
    get:
      summary: An artifact's content
      x-roles: *readers
      parameters:
        - *run
        - { name: hash, in: query, required: true, description: From the log, schema: { type: string } }
        - { name: name, in: query, description: Decides the type that a browser is given, schema: { type: string } }
        - { name: check, in: query, description: 1 only asks whether it can be had, schema: { type: integer } }
      responses: { "200": { description: The bytes }, default: *refusal }
  /runs/{run}/prediction:
    get:
      summary: What an ended run would take with other numbers of agents, or for a local run of slots
      x-roles: *readers
      parameters: [*run]
      responses:
        "200":
          description: The sizes, or the reason why there are none
          content:
            application/json:
              schema:
                required: [unit, used, sizes, why_none]
                properties:
                  unit: { enum: [agent, slot] }
                  used: { type: integer }
                  sizes: { type: array, items: { required: [count, duration_s] } }
                  why_none: { type: string }
        default: *refusal
  /runs/{run}/precedents:
    post:
      summary: What earlier runs say of up to 50 tests that failed in this one
      x-roles: *readers
      parameters: [*run]
      requestBody:
        content:
          application/json:
            schema:
              required: [tests]
              properties:
                tests:
                  type: array
                  items:
                    required: [source, name]
                    properties:
                      configuration: { type: string, description: "As in browser=chrome,os=linux" }
                      parent: { type: string, description: "For a case, the name of its listed test" }
            example: { tests: [{ source: suite, name: S.Fails }] }
      responses:
        "200":
          description: A few sentences for each test, in the same order. They are empty if nothing is known
          content: { application/json: { schema: { type: array, items: { type: string } } } }
        default: *refusal
  /runs/{run}/load:
    get:
      summary: A load run's JSON report so far, as load.md describes it
      x-roles: *readers
      parameters: [*run]
      responses:
        "200":
          description: The report
          content: { application/json: { schema: { type: object, required: [verdict, total, series, timeline] } } }
        default: *refusal
  /runs/{run}/events:
    get: { summary: Follow a run, x-roles: *readers, x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/plan:
    get: { summary: A run's plan, x-roles: *users, x-binary: true, parameters: [*run], responses: *binary }
  /files:
    post: { summary: Upload shipped files, x-roles: *users, x-binary: true, responses: *binary }
  /runs/{run}/files/fetch:
    post: { summary: Download shipped files, x-roles: [enrolled], x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/artifacts:
    post: { summary: Upload artifacts, x-roles: [enrolled, admin], x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/partial-results/fetch:
    post: { summary: Download other agents' artifacts to combine them, x-roles: [enrolled], x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/records/fetch:
    post: { summary: Read the records of --changed, x-roles: [enrolled], x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/records/add:
    post: { summary: Add to those records, x-roles: [enrolled], x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/records/key:
    post: { summary: Get the key of their hashes, x-roles: [enrolled], x-binary: true, parameters: [*run], responses: *binary }
  /runs/{run}/artifacts/fetch:
    post: { summary: Download artifacts, x-roles: *readers, x-binary: true, parameters: [*run], responses: *binary }
  /projects:
    get:
      summary: The projects that have runs, the one with the latest run first
      x-roles: *readers
      responses:
        "200":
          description: The projects
          content: { application/json: { schema: { type: array, items: { required: [name, runs, latest_run] } } } }
        default: *refusal
  /periods:
    get:
      summary: Ended runs of tests, summed up by day or by week
      x-roles: *readers
      parameters:
        - *project
        - { name: branch, in: query, schema: { type: string } }
        - { name: from, in: query, description: The start of the first period in seconds since 1970, schema: { type: integer } }
        - { name: days, in: query, description: In each period, schema: { type: integer, default: 1 } }
        - { name: count, in: query, schema: { type: integer, default: 1, maximum: 400 } }
      responses:
        "200":
          description: The periods, the oldest first. `testing_s` is the time of all their tests, and `saved_s` the time that `--changed` saved
          content:
            application/json:
              schema:
                required: [complete, periods]
                properties:
                  complete: *complete
                  periods:
                    type: array
                    items: { required: [from, runs, passed, cancelled, median_duration_s, median_queued_s, testing_s, saved_s] }
        default: *refusal
  /rankings:
    get:
      summary: The tests that stand out in a project's latest 200 runs
      x-roles: *readers
      parameters: [*project, *test-limit]
      responses:
        "200":
          description: The tests. Those in `slower` also have `before_s` and `now_s`
          content:
            application/json:
              schema:
                required: [complete, runs, failing, flaky, costly, slower]
                properties: { complete: *complete, failing: *figures, flaky: *figures, costly: *figures, slower: *figures }
        default: *refusal
  /tests:
    get:
      summary: Find tests by name or source
      x-roles: *readers
      parameters: [*project, { name: q, in: query, description: Up to 8 words, schema: { type: string } }, *test-limit]
      responses:
        "200":
          description: The first tests by name that have all the words
          content:
            application/json: { schema: { required: [complete, tests], properties: { complete: *complete, tests: *figures } } }
        default: *refusal
  /tests/{ranking}:
    get:
      summary: The flakiest or the slowest tests by the scheduler's history, in which `duration_s` is an estimate
      x-roles: *readers
      parameters: [{ name: ranking, in: path, required: true, schema: { enum: [flaky, slow] } }, *project, *repository, *limit]
      responses:
        "200":
          description: The tests
          content:
            application/json:
              schema:
                type: array
                items: { type: object, required: [project, source, name, configuration, duration_s, runs, failures, flakes] }
        default: *refusal
  /results:
    get:
      summary: One test's latest 500 attempts in finished runs
      x-roles: *readers
      parameters:
        - *project
        - { name: source, in: query, required: true, schema: { type: string } }
        - { name: name, in: query, required: true, schema: { type: string } }
      responses:
        "200":
          description: The attempts. Until `complete`, runs are still being indexed
          content:
            application/json:
              schema:
                required: [complete, results]
                properties:
                  complete: { type: boolean }
                  results:
                    type: array
                    items: { type: object, required: [run, test, at, outcome, duration_s, agent, configuration, after] }
        default: *refusal
  /quarantines:
    post:
      summary: Quarantine a test in a project's runs, in place of any quarantine that it has
      x-roles: *users
      requestBody:
        content:
          application/json:
            schema: { required: [source, name, reason, last_day], properties: { project: { type: string } } }
            example: { source: suite, name: S.Fails, reason: It races with the cache, last_day: "2099-12-31" }
      responses:
        "200": { description: It, content: { application/json: { schema: { $ref: "#/components/schemas/Quarantine" } } } }
        default: *refusal
    get:
      summary: A project's quarantines that have not ended
      x-roles: *readers
      parameters: [*project]
      responses:
        "200":
          description: The quarantines
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Quarantine" } } } }
        default: *refusal
    delete:
      summary: Lift a quarantine
      x-roles: *users
      parameters:
        - *project
        - { name: source, in: query, required: true, schema: { type: string } }
        - { name: name, in: query, required: true, schema: { type: string } }
      responses: { "200": { description: Done }, default: *refusal }
  /agents:
    get:
      summary: All agents, by name
      x-roles: *readers
      responses:
        "200":
          description: The agents
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Agent" } } } }
        default: *refusal
    post:
      summary: Enrol an agent
      x-roles: [agent]
      requestBody:
        content:
          application/json:
            schema:
              required: [name]
              properties:
                name: { type: string }
                exact: { type: boolean }
                pool: { type: string, description: "An external pool, which then names the agent" }
            example: { name: spare }
      responses:
        "200": { description: Its credential, content: { application/json: { schema: { required: [name, secret] } } } }
        default: *refusal
  /agents/{agent}/restart:
    post: { summary: Restart an agent when its work is done, x-roles: *admins, parameters: [*agent], responses: *an-agent }
  /agents/{agent}:
    get: { summary: One agent, x-roles: *readers, parameters: [*agent], responses: *an-agent }
    patch:
      summary: Change an agent. Attributes are written name=value
      x-roles: *admins
      parameters: [*agent]
      requestBody:
        content:
          application/json:
            schema:
              properties:
                slots: { type: integer }
                weight: { type: integer }
                offline: { type: boolean }
                set: &texts { type: array, items: { type: string } }
                add: *texts
                remove: *texts
            example: { offline: true, set: [gpu=a100] }
      responses: *an-agent
    delete:
      summary: Remove an agent that is offline or disconnected
      x-roles: *admins
      parameters: [*agent]
      responses: { "200": { description: Done }, default: *refusal }
  /tokens:
    get: { summary: All tokens, x-roles: *admins, responses: *tokens }
    post:
      summary: Create a token
      x-roles: *admins
      requestBody:
        content:
          application/json:
            schema:
              required: [role]
              properties:
                role: { enum: [viewer, user, admin, agent] }
                name: { type: string }
                project: { type: string }
                address: { type: string }
            example: { role: viewer, name: guest }
      responses:
        "200": { description: The token, content: { application/json: { schema: { required: [token] } } } }
        default: *refusal
  /tokens/revoke:
    post:
      summary: Revoke tokens by id or name, or one by its secret
      x-roles: *admins
      requestBody:
        content:
          application/json:
            schema: { properties: { name: { type: string }, secret: { type: string } } }
            example: { name: guest }
      responses: *tokens
  /pools:
    get:
      summary: The pools of cloud agents, in the order of controller.toml
      x-roles: *readers
      responses:
        "200":
          description: The pools
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Pool" } } } }
        default: *refusal
  /metrics:
    get:
      summary: Prometheus metrics; also at /metrics
      x-roles: *readers
      responses: { "200": { description: Prometheus's text format }, default: *refusal }

components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  responses:
    Refusal:
      description: What is wrong, and what to do about it
      content: { application/json: { schema: { $ref: "#/components/schemas/Refusal" } } }
  schemas:
    Refusal:
      type: object
      required: [error, hint]
      properties: { error: { type: string }, hint: { type: string } }
    Outcome: { enum: [not_run, skipped, passed, flaky, failed, timed_out, crashed] }
    Token:
      type: object
      required: [id, role, name, project, revoked, created_at]
      properties:
        id: { type: integer }
        role: { enum: [viewer, user, admin, agent] }
        name: { type: string }
        project: { type: string, description: Empty for all }
        revoked: { type: boolean }
        created_at: { type: string, format: date-time }
    Run:
      type: object
      additionalProperties: false
      required: [id, kind, project, user, title, created_at, state, exit_code, duration_s, tests, settled, failures, labels, progress]
      properties:
        id: { type: integer }
        kind: { enum: [tests, load] }
        project: { type: string }
        user: { type: string }
        title: { type: string }
        created_at: { type: string, format: date-time }
        state: { enum: [running, passed, failed, incomplete, empty, cancelled] }
        exit_code: { type: [integer, "null"] }
        duration_s: { type: number }
        tests: { type: integer }
        settled: { type: integer, description: Tests that have their verdict }
        failures: { type: integer }
        labels: { type: object, additionalProperties: { type: string } }
        outcomes:
          type: [object, "null"]
          description: The number of tests with each outcome. Null until the run has ended and been indexed
          additionalProperties: { type: integer }
        progress:
          type: [object, "null"]
          required: [left_s, busy_agents, waiting_for, running]
          properties:
            left_s: { type: [number, "null"] }
            busy_agents: { type: integer }
            waiting_for: { type: string }
            running: { type: array, items: { required: [test, agent, for_s] } }
    Quarantine:
      type: object
      required: [source, name, reason, last_day, author]
      properties:
        last_day: { type: string, format: date, description: In UTC }
    TestFigures:
      type: object
      description: Of those among the project's latest 200 runs in which the test ran. A skip does not count
      required: [project, source, name, runs, failed_runs, red_runs, flaky_runs, total_s, mean_s, longest_s]
      properties:
        red_runs: { type: integer, description: Those in which it failed and was not quarantined }
    Pool:
      type: object
      additionalProperties: false
      required: [name, engine, state, reason, failures, min, max, desired, starting, agents, slots, attributes]
      properties:
        name: { type: string }
        engine: { enum: [nomad, kubernetes, slurm, external] }
        state: { enum: [ok, retrying, failing], description: Runs do not wait for one that is failing }
        reason: { type: string, description: "The engine's word on why agents are late, or on the last failure" }
        failures: { type: integer, description: In a row }
        min: { type: integer }
        max: { type: integer }
        desired: { type: integer, description: Agents that the predicted work needs }
        starting: { type: integer }
        agents: { type: integer, description: Those that take work }
        slots: { type: integer, description: Of each agent }
        attributes: { type: object, additionalProperties: *texts }
    Agent:
      type: object
      additionalProperties: false
      required: [name, state, offline, weight, slots, busy_slots, speed, paused_because, attributes, running]
      properties:
        name: { type: string }
        state: { enum: [ready, running, restarting, offline, disconnected] }
        offline: { type: boolean, description: As an administrator set it, even while it is disconnected }
        weight: { type: integer }
        slots: { type: integer }
        busy_slots: { type: integer }
        speed: { type: number, description: Against its tests' history }
        paused_because: { type: string }
        attributes: { type: object, additionalProperties: *texts }
        running: { type: array, items: { required: [run, test, for_s] } }
    Log:
      type: object
      description: Tests are numbered from 0 in the order in which they are listed, across all pages
      additionalProperties: false
      required: [run, next, ended, listed, attempts, verdicts, problems, artifacts, phases]
      properties:
        run: { $ref: "#/components/schemas/Run" }
        next: { type: integer }
        ended: { type: boolean, description: This page holds the run's end }
        listed:
          type: array
          items:
            required: [source, configuration, tests]
            properties:
              tests:
                type: array
                items:
                  prefixItems:
                    - { title: name, type: string }
                    - { title: repetition, type: integer }
                    - { title: quarantined, type: boolean }
                  items: false
        attempts:
          type: array
          items:
            prefixItems:
              - { title: test, type: integer }
              - { $ref: "#/components/schemas/Outcome" }
              - { title: duration_s, type: number }
              - { title: agent, type: string }
              - { title: slot, type: integer }
              - { title: started_at, type: number, description: Seconds since 1970 by the agent's clock }
              - { title: process, type: integer }
              - { title: setup_s, type: number }
              - { title: message, type: string, description: "Its first 600 bytes. If it says only how a process ended, the last lines of output follow it" }
              - { title: output_key, type: string, description: Empty if there is no more to fetch }
              - title: cases
                type: array
                description: Only if it has cases. Each is [suffix of the name, outcome, duration_s, message, output_key]
            items: false
        verdicts:
          type: array
          items:
            prefixItems:
              - { title: test, type: integer }
              - oneOf:
                  - { $ref: "#/components/schemas/Outcome" }
                  - { type: "null", description: The verdict is withdrawn and the test gets another }
              - { title: reason, type: string }
              - title: cases
                type: array
                description: Only if cases count in the test's place. Each is [suffix of the name, outcome, quarantined]
            items: false
        problems: { type: array, items: { required: [severity, source, message, output, agent] } }
        artifacts: { type: array, items: { required: [test, path, hash, size] } }
        phases:
          type: array
          description: Time that agents spent outside tests. Phases under a millisecond are left out
          items:
            required: [kind, agent, slot, source, started_at, duration_s]
            properties:
              kind: { enum: [queueing, shipping, set_up, listing, host_start, fixture, tear_down] }
              agent: { type: string }
              slot: { type: [integer, "null"], description: Null for what an agent does for all its slots }
              source: { type: string, description: Empty for what an agent does for all sources }
              started_at: { type: number, description: Seconds since 1970 by the agent's clock }
              duration_s: { type: number }
