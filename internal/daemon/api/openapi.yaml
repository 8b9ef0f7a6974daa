openapi: 3.0.3
info:
  title: twinroute
  version: "1"
  description: |
    The state of a twinroute controller or demo, and operators' orders to it. Later releases may add routes, fields and values.

    Every request needs the token, on loopback too, but for the two probes and this description. An order has no body and no query.
    A failure is 400 for a bad request, 401 without the token, 403 from another site, for an unknown host name or for an order with a read-only token,
    404 for an unknown decision or name, 409 for an order that does not fit now or a time of which the traffic's history
    cannot tell, 429 for a question while 32 others wait, and 503 from a controller that does not lead or has no twin yet.
  license: {name: Apache-2.0}
security: [{bearer: []}, {basic: []}]
paths:
  /healthz:
    get:
      operationId: health
      security: []
      summary: Answers while the process serves.
      responses:
        "200": {description: OK, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readiness
      security: []
      summary: "Answers 200 once a cycle has ended, or while a follower knows who leads."
      responses:
        "200": {description: OK, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics.
      responses:
        "200": {description: OK, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/openapi.yaml:
    get:
      operationId: description
      security: []
      summary: This description.
      responses:
        "200": {description: OK, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/about:
    get:
      operationId: about
      summary: "Whether this is a demo, and whose the token is."
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/About"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/status:
    get:
      operationId: status
      summary: The controller and its devices.
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin:
    get:
      operationId: twin
      summary: "The network after the last cycle, with its forecast."
      parameters:
        - {name: brief, in: query, schema: {type: boolean}, description: "Leaves the list of flows empty."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Twin"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/link:
    get:
      operationId: link
      summary: A link's queues and largest flows.
      parameters:
        - {name: name, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/listed"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LinkDetail"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/paths:
    get:
      operationId: paths
      summary: "The flows from one node to another, and their paths."
      parameters:
        - {name: from, in: query, required: true, schema: {type: string}}
        - {name: to, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Pair"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/detours:
    get:
      operationId: detours
      summary: "The installed detours with their paths. Those that steer most traffic come first."
      parameters:
        - {name: class, in: query, schema: {type: string}, description: "Only those for this class, or for all classes."}
        - {name: node, in: query, schema: {type: string}, description: "Only those that this node holds."}
        - {name: link, in: query, schema: {type: string}, description: "Only those that steer traffic over this link."}
        - $ref: "#/components/parameters/listed"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Detours"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/flows/largest:
    get:
      operationId: largestFlows
      summary: "A node's flows, the largest first."
      parameters:
        - {name: from, in: query, required: true, schema: {type: string}, description: "The node."}
        - $ref: "#/components/parameters/listed"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Flows"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/flows/worst:
    get:
      operationId: worstFlows
      summary: "The flows of all classes: those off target, with the classes taking turns, and then by loss and delay."
      parameters:
        - {name: from_contains, in: query, schema: {type: string}, description: "Only from the nodes whose names hold this text, in any case."}
        - {name: to_contains, in: query, schema: {type: string}, description: "Likewise for the destinations."}
        - $ref: "#/components/parameters/listed"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Flows"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/matrices:
    get:
      operationId: matrices
      summary: "One class's heat maps, of at most 100 rows and columns."
      parameters:
        - {name: class, in: query, required: true, schema: {type: string}, description: "The class."}
        - {name: from_contains, in: query, schema: {type: string}, description: "Only from the nodes whose names hold this text, in any case."}
        - {name: to_contains, in: query, schema: {type: string}, description: "Likewise for the destinations."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Matrices"}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/snapshot:
    get:
      operationId: twinSnapshot
      summary: The twin as a network file.
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, description: A network file.}}}}
        "304": {$ref: "#/components/responses/Same"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/coming:
    get:
      operationId: twinComing
      summary: "The twin with the traffic of a time to come, which by default is the next cycle."
      parameters:
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [assumed, snapshot]
                properties:
                  assumed: {type: string, description: How the traffic was forecast.}
                  snapshot: {type: object, description: A network file.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/forecast.csv:
    get:
      operationId: forecastTable
      summary: "The matrices of delay, jitter and loss."
      parameters:
        - {name: bom, in: query, schema: {type: boolean}, description: "Starts with a byte-order mark, for Excel."}
        - $ref: "#/components/parameters/at"
      responses:
        "200": {description: OK, content: {text/csv: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/twin/trend:
    get:
      operationId: trend
      summary: Predicted against measured.
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Trend"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/whatif:
    get:
      operationId: whatIf
      summary: "A forecast without and with a new plan. It touches no device, and one runs at a time."
      parameters:
        - $ref: "#/components/parameters/fail_link"
        - $ref: "#/components/parameters/fail_node"
        - $ref: "#/components/parameters/fail_risk"
        - $ref: "#/components/parameters/fail_member"
        - $ref: "#/components/parameters/drain_link"
        - $ref: "#/components/parameters/drain_node"
        - $ref: "#/components/parameters/cost_out"
        - $ref: "#/components/parameters/cost_out_node"
        - $ref: "#/components/parameters/scale"
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/metric"
        - $ref: "#/components/parameters/add_link"
        - $ref: "#/components/parameters/at"
        - {name: brief, in: query, description: "Keeps only the 200 changes that move most traffic.", schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/whatif/failures:
    get:
      operationId: failures
      summary: "All single failures, ranked by harm, with any changes in force."
      parameters:
        - $ref: "#/components/parameters/fail_link"
        - $ref: "#/components/parameters/fail_node"
        - $ref: "#/components/parameters/fail_risk"
        - $ref: "#/components/parameters/fail_member"
        - $ref: "#/components/parameters/drain_link"
        - $ref: "#/components/parameters/drain_node"
        - $ref: "#/components/parameters/cost_out"
        - $ref: "#/components/parameters/cost_out_node"
        - $ref: "#/components/parameters/scale"
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/metric"
        - $ref: "#/components/parameters/add_link"
        - $ref: "#/components/parameters/at"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ranking"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/whatif/hours:
    get:
      operationId: safeHours
      summary: "The hours of the coming day in which some work is safe, by the daily cycle that the controller has learned."
      parameters:
        - $ref: "#/components/parameters/fail_link"
        - $ref: "#/components/parameters/fail_node"
        - $ref: "#/components/parameters/fail_risk"
        - $ref: "#/components/parameters/fail_member"
        - $ref: "#/components/parameters/cost_out"
        - $ref: "#/components/parameters/cost_out_node"
        - $ref: "#/components/parameters/scale"
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/metric"
        - $ref: "#/components/parameters/add_link"
        - $ref: "#/components/parameters/target_utilization"
        - {name: next_failure, in: query, description: "Also asks that no single failure takes a link over 100%.", schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hours"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/capacity:
    get:
      operationId: capacity
      summary: "Growth left and upgrades, as twinroute capacity gives them. It may take minutes, and one runs at a time."
      parameters:
        - $ref: "#/components/parameters/scale"
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/metric"
        - $ref: "#/components/parameters/add_link"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/target_utilization"
        - {name: search, in: query, description: "How many plans to try. With none, the answer comes at once, and with_steering repeats without_steering.", schema: {type: string, enum: [none, quick, full], default: full}}
        - {name: replan, in: query, description: "Counts on a new plan after each failure.", schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Capacity"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/history:
    get:
      operationId: history
      summary: The latest decisions.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 50}}
        - {name: brief, in: query, description: "Leaves out changes, exposures, waves and down.", schema: {type: boolean}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}:
    get:
      operationId: decision
      summary: One decision.
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/snapshot:
    get:
      operationId: decisionSnapshot
      summary: The network that it was made for.
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, description: A network file.}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/excerpt:
    get:
      operationId: excerpt
      summary: One decision, with only the 200 changes that move most traffic, and 200 of its rollback's.
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Excerpt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/picture:
    get:
      operationId: picture
      summary: Each link's utilisation without and with it.
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Picture"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/replay:
    get:
      operationId: replay
      summary: What today's models and settings make of its snapshot. A demo has none.
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/approve:
    post:
      operationId: approve
      summary: "Applies the plan that waits, after checking it afresh."
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/reject:
    post:
      operationId: reject
      summary: Drops the plan that waits.
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/rollback:
    post:
      operationId: rollback
      summary: "Undoes a decision, if that is safe now. In auto mode it also pauses."
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions/{id}/resume:
    post:
      operationId: resumeFrom
      summary: "Ends the pause or the withdrawal that the status has as its brake. It is refused if there has been a later one."
      parameters:
        - {$ref: "#/components/parameters/id"}
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/rollback:
    post:
      operationId: rollbackLast
      summary: Undoes the last plan.
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/withdraw:
    post:
      operationId: withdraw
      summary: "Takes everything back, and stays in a dry run until resumed."
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/pause:
    post:
      operationId: pause
      summary: Holds back plans. Repairs go on.
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/resume:
    post:
      operationId: resume
      summary: Ends a pause or a withdrawal.
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "Any name, with the token as the password."}
  parameters:
    listed: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 10}}
    id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
    key: {name: Idempotency-Key, in: header, description: "Makes it safe to give the order again, to any replica.", schema: {type: string, pattern: "^[A-Za-z0-9_-]{0,64}$"}}
    fail_link: {name: fail_link, in: query, description: "Both directions.", schema: {type: array, items: {type: string}}}
    fail_node: {name: fail_node, in: query, schema: {type: array, items: {type: string}}}
    fail_risk: {name: fail_risk, in: query, description: "All links that share the risk.", schema: {type: array, items: {type: string}}}
    fail_member: {name: fail_member, in: query, description: "A bundle, once for each member that it loses.", schema: {type: array, items: {type: string}}}
    drain_link: {name: drain_link, in: query, description: "A plan takes traffic off it.", schema: {type: array, items: {type: string}}}
    drain_node: {name: drain_node, in: query, schema: {type: array, items: {type: string}}}
    cost_out: {name: cost_out, in: query, description: "The IGP avoids the connection while it can.", schema: {type: array, items: {type: string}}}
    cost_out_node: {name: cost_out_node, in: query, schema: {type: array, items: {type: string}}}
    at: {name: at, in: query, description: "Takes the traffic that is forecast for a time to come, or for next, the next cycle.", schema: {type: string}}
    scale: {name: scale, in: query, description: "Multiplies all traffic.", schema: {type: number}}
    capacity: {name: capacity, in: query, description: "LINK=RATE, as in A-B=40G.", schema: {type: array, items: {type: string}}}
    metric: {name: metric, in: query, description: "LINK=N, as in A-B=20.", schema: {type: array, items: {type: string}}}
    target_utilization: {name: target_utilization, in: query, description: "The default is the config's.", schema: {type: number, minimum: 0.01, maximum: 1}}
    add_link: {name: add_link, in: query, description: "A,B,RATE, as in A,B,100G.", schema: {type: array, items: {type: string}}}
  responses:
    Same: {description: "If-None-Match has the answer's ETag, which changes with every cycle."}
    Problem: {description: A failure., content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}}
  schemas:
    Problem:
      type: object
      required: [error]
      properties:
        error: {type: string}
        decision: {allOf: [{$ref: "#/components/schemas/Decision"}], description: "What was tried, if anything."}
    About:
      type: object
      required: [demo]
      properties:
        demo: {type: boolean}
        operator: {type: string, description: What the journal calls whoever sent this token.}
        read_only: {type: boolean, description: The token gives no orders.}
    Order:
      type: object
      required: [verb, time]
      properties:
        verb: {type: string, enum: [approve, reject, rollback, withdraw, pause, resume]}
        by: {type: string, description: "An operator's name, api.token, USER (local) or local."}
        time: {type: string, format: date-time, description: When the controller took it up.}
    Brake:
      type: object
      description: The latest order that holds plans back.
      required: [decision, verb, time]
      properties:
        decision: {type: integer}
        verb: {type: string, enum: [rollback, withdraw, pause]}
        by: {type: string}
        time: {type: string, format: date-time}
    Progress:
      type: object
      description: An order or a rollout that is under way.
      required: [decision]
      properties:
        decision: {type: integer}
        order: {$ref: "#/components/schemas/Order"}
        wave: {type: integer, description: "The wave that is being sent, from 1. It is absent while an order is checked against fresh counters."}
        waves: {type: integer}
    Status:
      type: object
      required: [role, ready, store, mode, paused, cycles, routes, detours, rollbacks]
      properties:
        role: {type: string, enum: [leader, follower, starting]}
        ready: {type: boolean}
        replica: {type: string}
        leader: {type: string}
        store: {type: string, description: Where the journal is.}
        mode: {type: string, enum: [dry-run, approve, auto]}
        paused: {type: boolean}
        withdrawn: {type: string, description: Why it is in a dry run until it is resumed.}
        cycles: {type: integer}
        brake: {$ref: "#/components/schemas/Brake"}
        progress: {$ref: "#/components/schemas/Progress"}
        sent_since: {type: integer, description: "The last decision that was sent after measured was taken."}
        last_measured: {type: string, format: date-time, description: When the last cycle with fresh counters ended.}
        last_cycle: {type: string, format: date-time}
        error: {type: string, description: Why the last cycle failed.}
        journal_error: {type: string}
        unreachable: {type: array, items: {type: string}, description: Nodes whose devices gave the last cycle nothing.}
        routes: {type: integer}
        detours: {type: integer}
        waiting: {type: integer, description: The decision that waits for approval.}
        verifying: {type: integer}
        in_force: {type: integer, description: The last plan of which the devices still hold something.}
        unfinished: {type: integer, description: "The decision that is being sent, or was interrupted and has yet to be finished or undone."}
        last_decision: {type: integer}
        rollbacks: {type: integer, description: Those that lately followed a verification.}
        measured: {$ref: "#/components/schemas/Measured"}
        accuracy: {$ref: "#/components/schemas/Accuracy"}
        calibration: {type: integer, description: The decision that took up the calibration in use.}
        devices: {type: array, items: {$ref: "#/components/schemas/Device"}}
        reload_error: {type: string}
        restart_needed: {type: array, items: {type: string}, description: Keys that a reload could not change.}
    Device:
      type: object
      required: [node, up]
      properties:
        node: {type: string}
        up: {type: boolean, description: Whether it was streaming when the last cycle ended.}
        missing_prefixes: {type: array, items: {type: string}, description: Prefixes that its routing daemon has and its kernel lacks.}
        error: {type: string}
        flow_records: {$ref: "#/components/schemas/FlowRecords"}
    FlowRecords:
      type: object
      description: What a device with an edge port has sent to `telemetry.flow_listen` since this replica took charge.
      required: [arriving, counted, damaged]
      properties:
        arriving: {type: boolean, description: Whether a datagram came in the last two minutes.}
        counted: {type: integer, description: Records of traffic that entered at an edge port.}
        damaged: {type: integer, description: Datagrams that could not be read.}
    Figures:
      type: object
      required: [peak_utilization, mean_delay_s, loss, unrouted_bps, flows_off_target]
      properties:
        peak_utilization: {type: number, description: The highest offered load over capacity. It can pass 1.}
        mean_delay_s: {type: number, description: Over delivered packets.}
        loss: {type: number, description: Over sent packets.}
        unrouted_bps: {type: number, description: Traffic that has no path.}
        interval: {$ref: "#/components/schemas/Intervals"}
        flows_off_target: {type: integer, description: Flows that miss a target of their class.}
        worst_failure: {$ref: "#/components/schemas/WorstFailure"}
        coming_peak: {$ref: "#/components/schemas/PeakRange"}
    PeakRange:
      type: object
      description: What peak utilisation may be over the traffic's scenarios, where there are any.
      required: [mean, high]
      properties:
        mean: {type: number}
        high: {type: number, description: The 95th percentile.}
    WorstFailure:
      type: object
      description: The single failure that leaves the highest peak. The figures of a decision, a replay or a what-if may have it.
      required: [kind, name, peak_utilization]
      properties:
        kind: {type: string, enum: [link, node, risk, member]}
        name: {type: string}
        peak_utilization: {type: number}
    Measured:
      type: object
      required: [peak_utilization, loss]
      properties:
        peak_utilization: {type: number, description: What a port dropped counts as offered to it.}
        loss: {type: number, description: A share of the bits.}
        packet_loss: {type: number, description: "A share of the packets, as a forecast's loss is."}
        traffic_bps: {type: number, description: The sum of the flows.}
        estimated: {type: number, description: The share of it that no rule counted.}
        probe_delay_s: {type: number, description: A mean over the probes.}
    Room:
      type: object
      description: What a plan allows for the traffic of full links to grow.
      required: [links, factor, held_bps, other_bps]
      properties:
        links: {type: array, items: {type: string}}
        factor: {type: number, description: How many times as fast that traffic is taken to become.}
        held_bps: {type: number, description: Its rate before the plan.}
        other_bps: {type: number, description: The rate of all other traffic.}
    Accuracy:
      type: object
      description: How the forecasts of recent cycles compare with probes and counters.
      required: [cycles]
      properties:
        cycles: {type: integer}
        delay_error: {type: number, description: The mean relative error of a flow's delay.}
        loss_error: {type: number, description: The mean difference in a flow's loss.}
        delay_interval_held: {type: number, description: The share of the delays that lay within their 90% intervals.}
        loss_interval_held: {type: number}
    Intervals:
      type: object
      description: Each holds the true figure nine times in ten.
      required: [delay_low_s, delay_high_s, loss_low, loss_high]
      properties:
        delay_low_s: {type: number}
        delay_high_s: {type: number}
        loss_low: {type: number}
        loss_high: {type: number}
    History:
      type: object
      required: [decisions]
      properties:
        decisions: {type: array, items: {$ref: "#/components/schemas/Decision"}, description: The oldest first.}
        changes: {type: array, items: {type: integer}, description: "In a brief list, the number of changes in each decision."}
    Decision:
      type: object
      required: [version, id, time, kind, outcome]
      properties:
        version: {type: integer}
        id: {type: integer}
        time: {type: string, format: date-time}
        kind: {type: string, enum: [plan, repair, drain, drift, rollback, recovery, withdrawal, pause, resume, calibration, unknown]}
        outcome: {type: string, enum: [proposed, refused, waiting, expired, rejected, applying, interrupted, failed, applied, verified, missed, rolled-back, damaged]}
        reason: {type: string, description: What it is for.}
        note: {type: string, description: Why it came out as it did.}
        guard: {type: string, description: "The guard that refused it, or in a dry run would have."}
        cause: {type: string, enum: [split, hidden-demand, estimate, traffic, queues, unknown], description: Why it likely missed its promise.}
        repeats: {type: integer, description: "Later cycles that came to the same, until last."}
        last: {type: string, format: date-time}
        expires: {type: string, format: date-time}
        sent: {type: string, format: date-time, description: When its rollout began.}
        order: {allOf: [{$ref: "#/components/schemas/Order"}], description: "The order that made it, or that approved or rejected it."}
        of: {type: integer, description: The decision that it undoes or finishes.}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        replaces_unsafe: {type: boolean, description: "It takes out what a single failure would make loop, so only an operator rolls it back."}
        exposures: {type: array, items: {$ref: "#/components/schemas/Exposure"}}
        warnings: {type: array, items: {type: string}, description: Why its figures may not be trusted.}
        waves: {type: array, items: {type: array, items: {type: string}}, description: The devices of each wave.}
        before: {$ref: "#/components/schemas/Figures"}
        after: {$ref: "#/components/schemas/Figures"}
        measured_before: {$ref: "#/components/schemas/Measured"}
        measured_after: {$ref: "#/components/schemas/Measured"}
        room: {$ref: "#/components/schemas/Room"}
        even_splits: {type: array, items: {type: string}, description: Nodes that were taken to ignore weights.}
        down: {type: array, items: {type: string}, description: Links that were down.}
        unsteered: {type: array, items: {type: string}, description: Destinations that no plan could change.}
        unreachable: {type: array, items: {type: string}, description: Nodes whose devices did not answer.}
        in_force: {type: boolean, description: "The devices still hold some of this plan's changes, so it can be rolled back."}
        undo: {type: array, items: {$ref: "#/components/schemas/Edit"}, description: All that its rollback would do.}
    Edit:
      type: object
      description: A node's route or detour to a destination, or a link's queue weights, from one setting to another.
      required: [from, to]
      properties:
        node: {type: string}
        destination: {type: string}
        detour: {type: boolean, description: It is a detour and not a route.}
        class: {type: string, description: A detour's. It is absent for all classes.}
        link: {type: string}
        from: {$ref: "#/components/schemas/Setting"}
        to: {$ref: "#/components/schemas/Setting"}
    Setting:
      type: object
      description: Empty where the baseline forwards.
      properties:
        next_hops:
          type: array
          items: {type: object, required: [link, weight], properties: {link: {type: string}, weight: {type: integer}}}
        paths: {type: array, items: {$ref: "#/components/schemas/DetourPath"}}
        weights: {type: array, items: {type: number}}
    DetourPath:
      type: object
      description: With no link and no waypoint it is the baseline.
      required: [weight]
      properties:
        link: {type: string, description: The link that it leaves by.}
        via: {type: array, items: {type: string}, description: Its waypoints.}
        weight: {type: integer}
    DescribedPath:
      type: object
      description: A detour's path with its next hop.
      required: [weight]
      properties:
        link: {type: string}
        via: {type: array, items: {type: string}}
        weight: {type: integer}
        next_hop: {type: string, description: "The node at the far end of its link."}
        addresses: {type: array, items: {type: string}, description: "The next hops that its device is sent."}
        segments: {type: array, items: {type: string}, description: "The labels or SIDs that its device is sent."}
    Traffic:
      type: object
      description: What a plan does to the traffic that one of its routes or detours catches.
      required: [rate_bps, moved_bps, added_delay_s, paths_before, paths_after]
      properties:
        rate_bps: {type: number}
        moved_bps: {type: number, description: The part whose path changes.}
        added_delay_s: {type: number, description: The mean propagation delay that the moved part gains. It may be negative.}
        paths_before: {type: array, items: {$ref: "#/components/schemas/WholePath"}, description: At most eight.}
        paths_after: {type: array, items: {$ref: "#/components/schemas/WholePath"}}
    WholePath:
      type: object
      required: [nodes, links, share, delay_s]
      properties:
        nodes: {type: array, items: {type: string}}
        links: {type: array, items: {type: string}}
        share: {type: number}
        delay_s: {type: number, description: Of propagation.}
    Change:
      type: object
      required: [kind, node, action]
      properties:
        kind: {type: string, enum: [route, detour, queues]}
        node: {type: string}
        action: {type: string, enum: [add, change, remove]}
        to: {type: string}
        before: {type: array, items: {$ref: "#/components/schemas/Hop"}}
        after: {type: array, items: {$ref: "#/components/schemas/Hop"}}
        prefixes: {type: array, items: {type: string}, description: Those of the destination.}
        class: {type: string, description: A detour's. It is absent for all classes.}
        detour:
          type: object
          description: A detour's paths. A list is empty where there is no such detour.
          required: [before, after]
          properties:
            before: {type: array, items: {$ref: "#/components/schemas/DescribedPath"}}
            after: {type: array, items: {$ref: "#/components/schemas/DescribedPath"}}
        traffic: {$ref: "#/components/schemas/Traffic"}
        link: {type: string}
        queues: {type: array, items: {$ref: "#/components/schemas/QueueWeight"}}
        why: {$ref: "#/components/schemas/Why"}
    Exposure:
      type: object
      description: A connection, a node or a shared risk whose failure would make traffic loop until it is repaired.
      required: [destinations]
      properties:
        node: {type: string}
        link: {type: string}
        risk: {type: string}
        destinations: {type: array, items: {type: string}}
    Hop:
      type: object
      required: [link, node, weight, share, baseline]
      properties:
        link: {type: string}
        node: {type: string}
        weight: {type: integer}
        share: {type: number, description: 0 if the link is down.}
        baseline: {type: boolean}
    QueueWeight:
      type: object
      required: [classes, before, after]
      properties:
        name: {type: string}
        classes: {type: array, items: {type: string}}
        strict: {type: boolean}
        before: {type: number}
        after: {type: number}
    Why:
      type: object
      properties:
        relieves: {$ref: "#/components/schemas/Relief"}
        gain: {type: array, items: {$ref: "#/components/schemas/FlowEffect"}}
        lose: {type: array, items: {$ref: "#/components/schemas/FlowEffect"}}
    Relief:
      type: object
      required: [link, utilization_before, utilization_after]
      properties:
        link: {type: string}
        utilization_before: {type: number}
        utilization_after: {type: number}
        failure: {type: string, description: "The single failure under which the two hold, in a resilient plan."}
    FlowEffect:
      type: object
      required: [from, to, class, before, after]
      properties:
        from: {type: string}
        to: {type: string}
        class: {type: string}
        before: {$ref: "#/components/schemas/DelayAndLoss"}
        after: {$ref: "#/components/schemas/DelayAndLoss"}
    DelayAndLoss:
      type: object
      required: [delay_s, loss]
      properties:
        delay_s: {type: number, nullable: true}
        loss: {type: number}
    Replay:
      type: object
      required: [decision, same, reason, changes, before, after]
      properties:
        decision: {$ref: "#/components/schemas/Decision"}
        same: {type: boolean, description: Whether the changes are those that were recorded.}
        reason: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        before: {$ref: "#/components/schemas/Figures"}
        after: {$ref: "#/components/schemas/Figures"}
    Twin:
      type: object
      required: [cycle, time, seen, applied, predicted, warnings, geographic, nodes, classes, links, flows, flow_count, estimated_flows]
      properties:
        cycle: {type: integer}
        time: {type: string, format: date-time, description: By the devices' clocks.}
        seen: {type: string, format: date-time, description: By the controller's clock.}
        applied: {type: boolean, description: The forecast includes changes that were made after the counters were read.}
        predicted: {$ref: "#/components/schemas/Figures"}
        measured: {$ref: "#/components/schemas/Measured"}
        warnings: {type: array, items: {type: string}}
        geographic: {type: boolean, description: Whether x and y are longitude and latitude. Otherwise they are in hops.}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        classes: {type: array, items: {$ref: "#/components/schemas/Class"}}
        links: {type: array, items: {$ref: "#/components/schemas/Link"}, description: Without those that are outside their timetable.}
        flows: {type: array, items: {$ref: "#/components/schemas/Flow"}}
        flow_count: {type: integer}
        estimated_flows: {type: integer}
        timetable: {type: boolean, description: Some links exist only at certain times.}
    Node:
      type: object
      required: [name, kind, managed, x, "y", routes, detours]
      properties:
        name: {type: string}
        kind: {type: string, enum: [switch, gateway, satellite]}
        managed: {type: boolean}
        x: {type: number}
        "y": {type: number}
        guessed: {type: boolean, description: "It has no position, and is put beside a neighbour."}
        altitude_m: {type: number}
        coverage_deg: {type: number, description: "The radius, in degrees of arc, within which it is above the gateways' lowest mask."}
        detours: {type: integer}
        routes: {type: integer}
    Class:
      type: object
      required: [name, flow_count, flows_off_target]
      properties:
        name: {type: string}
        max_delay_s: {type: number}
        max_loss: {type: number}
        flow_count: {type: integer}
        flows_off_target: {type: integer}
    Link:
      type: object
      required: [name, from, to, up, capacity_bps, utilization]
      properties:
        name: {type: string}
        from: {type: string}
        to: {type: string}
        up: {type: boolean}
        capacity_bps: {type: number}
        utilization: {type: number, description: Offered load over capacity.}
        counted_utilization: {type: number, description: "By its own counters, with what it dropped."}
        members: {type: integer, description: The members of a bundle that are up.}
        risks: {type: array, items: {type: string}}
        costed_out: {type: boolean, description: "Its metric is 65535, or 16777214 or more."}
        pass: {$ref: "#/components/schemas/Pass"}
    Flow:
      type: object
      required: [from, to, class, rate_bps, delay_s, jitter_s, loss]
      properties:
        from: {type: string}
        to: {type: string}
        class: {type: string}
        rate_bps: {type: number}
        estimated: {type: boolean, description: The rate was worked out from link counters.}
        delay_s: {type: number, nullable: true, description: "Null if it is not known, as when nothing arrives."}
        jitter_s: {type: number, nullable: true, description: The standard deviation of delay.}
        loss: {type: number}
        interval: {$ref: "#/components/schemas/Intervals"}
        off_target: {type: boolean, description: It misses a target of its class.}
    Fate:
      type: object
      required: [delay_s, jitter_s, loss]
      properties:
        delay_s: {type: number, nullable: true, description: "Null if it is not known, as when nothing arrives."}
        jitter_s: {type: number, nullable: true, description: The standard deviation of delay.}
        loss: {type: number}
    LinkDetail:
      type: object
      required: [name, from, to, up, capacity_bps, utilization, delay_s, metric, scheduler, queues, flows, flow_count]
      properties:
        name: {type: string}
        from: {type: string}
        to: {type: string}
        up: {type: boolean}
        capacity_bps: {type: number}
        utilization: {type: number, description: Offered load over capacity.}
        counted_utilization: {type: number, description: "By its own counters, with what it dropped."}
        delay_s: {type: number, description: Propagation.}
        metric: {type: integer}
        scheduler: {type: string}
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        flows: {type: array, items: {$ref: "#/components/schemas/Crossing"}, description: Those that put most on it.}
        members: {type: integer, description: The members of a bundle that are up.}
        risks: {type: array, items: {type: string}}
        costed_out: {type: boolean, description: "Its metric is 65535, or 16777214 or more."}
        pass: {$ref: "#/components/schemas/Pass"}
        flow_count: {type: integer, description: All the flows that take it.}
    Queue:
      type: object
      required: [classes, strict, offered_bps, delay_s, jitter_s, loss]
      properties:
        name: {type: string}
        classes: {type: array, items: {type: string}}
        strict: {type: boolean}
        weight: {type: number}
        size_packets: {type: integer}
        size_bytes: {type: number}
        offered_bps: {type: number}
        delay_s: {type: number, nullable: true, description: Waiting and transmission.}
        jitter_s: {type: number, nullable: true}
        loss: {type: number}
        counted_loss: {type: number}
        occupancy_bytes: {type: number}
    Crossing:
      type: object
      required: [from, to, class, rate_bps, delay_s, jitter_s, loss, on_link_bps]
      properties:
        from: {type: string}
        to: {type: string}
        class: {type: string}
        rate_bps: {type: number}
        estimated: {type: boolean, description: The rate was worked out from link counters.}
        delay_s: {type: number, nullable: true, description: "Null if it is not known, as when nothing arrives."}
        jitter_s: {type: number, nullable: true, description: The standard deviation of delay.}
        loss: {type: number}
        on_link_bps: {type: number}
        interval: {$ref: "#/components/schemas/Intervals"}
        off_target: {type: boolean, description: It misses a target of its class.}
    Pair:
      type: object
      required: [flows]
      properties:
        flows: {type: array, items: {$ref: "#/components/schemas/Routed"}, description: One for each class.}
    Routed:
      type: object
      required: [from, to, class, rate_bps, delay_s, jitter_s, loss, paths, links]
      properties:
        from: {type: string}
        to: {type: string}
        class: {type: string}
        rate_bps: {type: number}
        estimated: {type: boolean, description: The rate was worked out from link counters.}
        delay_s: {type: number, nullable: true, description: "Null if it is not known, as when nothing arrives."}
        jitter_s: {type: number, nullable: true, description: The standard deviation of delay.}
        loss: {type: number}
        probed: {$ref: "#/components/schemas/Fate"}
        paths: {type: array, items: {$ref: "#/components/schemas/Path"}, description: "The eight widest, each with its exact share."}
        links: {type: array, items: {$ref: "#/components/schemas/Share"}, description: Every link that carries some of it.}
        interval: {$ref: "#/components/schemas/Intervals"}
        off_target: {type: boolean, description: It misses a target of its class.}
        usual_paths: {type: array, items: {$ref: "#/components/schemas/Path"}, description: "If a detour catches it, its paths without."}
    Path:
      type: object
      required: [share, nodes, links]
      properties:
        share: {type: number}
        nodes: {type: array, items: {type: string}}
        links: {type: array, items: {type: string}}
    Share:
      type: object
      required: [name, share]
      properties:
        name: {type: string}
        share: {type: number}
    Pass:
      type: object
      description: "The window of its timetable that a link is in, or else its last one, or else its first."
      required: [phase]
      properties:
        phase: {type: string, enum: [due, starting, open, ended], description: A link that is down has failed only if this is open.}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        successor:
          type: object
          description: "The site's link that starts nearest to this one's end. Between satellites or sites, the link's own next window."
          required: [name, from, to, start]
          properties:
            name: {type: string}
            from: {type: string}
            to: {type: string}
            start: {type: string, format: date-time}
    Detours:
      type: object
      required: [count, detours]
      properties:
        count: {type: integer, description: With those that are past the limit.}
        detours:
          type: array
          items:
            type: object
            required: [node, to, paths, traffic]
            properties:
              node: {type: string}
              to: {type: string}
              class: {type: string, description: Absent for all classes.}
              paths: {type: array, items: {$ref: "#/components/schemas/DetourPath"}}
              traffic: {allOf: [{$ref: "#/components/schemas/Traffic"}], description: Its paths before are those with no detour.}
    Flows:
      type: object
      required: [count, flows]
      properties:
        count: {type: integer, description: With those that are past the limit.}
        flows: {type: array, items: {$ref: "#/components/schemas/Flow"}}
    Matrices:
      type: object
      required: [sources, destinations, sources_per_row, destinations_per_column, delay_s, jitter_s, loss]
      properties:
        sources: {type: array, items: {type: string}}
        destinations: {type: array, items: {type: string}}
        sources_per_row: {type: integer}
        destinations_per_column: {type: integer}
        delay_s: {$ref: "#/components/schemas/Cells"}
        jitter_s: {$ref: "#/components/schemas/Cells"}
        loss: {$ref: "#/components/schemas/Cells"}
    Cells:
      type: object
      description: "The worst flow of each cell that has any, in three lists of one length."
      required: [from, to, values]
      properties:
        from: {type: array, items: {type: integer}, description: Positions in sources.}
        to: {type: array, items: {type: integer}, description: Positions in destinations.}
        values: {type: array, items: {type: number, nullable: true}, description: Null where nothing arrives.}
    Trend:
      type: object
      required: [points]
      properties:
        points: {type: array, items: {$ref: "#/components/schemas/Point"}, description: "The last 720 measured cycles, the oldest first."}
    Point:
      type: object
      required: [cycle, time, predicted, measured]
      properties:
        cycle: {type: integer}
        time: {type: string, format: date-time}
        predicted: {allOf: [{$ref: "#/components/schemas/Figures"}], description: For the routes and the traffic that were measured.}
        measured: {$ref: "#/components/schemas/Measured"}
        packet_delay_s: {type: number, description: "The mean over all packets, in a demo."}
        packet_delay_margin_s: {type: number, description: "How far chance may have moved that mean, nine times in ten."}
        promised: {allOf: [{$ref: "#/components/schemas/Figures"}], description: What a plan that was applied since the point before said of its result.}
        first: {type: boolean, description: It is the first since a controller started or took the lead.}
    Excerpt:
      type: object
      required: [decision, change_count, undo_count]
      properties:
        decision: {$ref: "#/components/schemas/Decision"}
        change_count: {type: integer, description: It includes the changes that are left out.}
        undo_count: {type: integer, description: The same for its rollback.}
    Picture:
      type: object
      required: [time, geographic, nodes, links, classes]
      properties:
        time: {type: string, format: date-time, description: By the devices' clocks.}
        geographic: {type: boolean, description: Whether x and y are longitude and latitude. Otherwise they are in hops.}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        links: {type: array, items: {$ref: "#/components/schemas/Shift"}}
        classes: {type: array, items: {type: string}}
    Shift:
      type: object
      required: [name, from, to, up, utilization_before, utilization_after]
      properties:
        name: {type: string}
        from: {type: string}
        to: {type: string}
        up: {type: boolean}
        utilization_before: {type: number}
        utilization_after: {type: number}
        members: {type: integer, description: The members of a bundle that are up.}
        risks: {type: array, items: {type: string}}
        costed_out: {type: boolean, description: "Its metric is 65535, or 16777214 or more."}
        pass: {$ref: "#/components/schemas/Pass"}
    Answer:
      type: object
      required: [cycle, seen, added_links, now, without_plan, with_plan, changes, change_count, reason, warnings]
      properties:
        change_count: {type: integer, description: It includes the changes that brief leaves out.}
        cycle: {type: integer, description: The cycle whose twin was asked.}
        seen: {type: string, format: date-time, description: When that cycle ended.}
        added_links: {type: array, items: {$ref: "#/components/schemas/AddedLink"}}
        now: {$ref: "#/components/schemas/Outcome"}
        without_plan: {$ref: "#/components/schemas/Outcome"}
        with_plan: {$ref: "#/components/schemas/Outcome"}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        reason: {type: string}
        warnings: {type: array, items: {type: string}}
    Outcome:
      type: object
      required: [peak_utilization, mean_delay_s, loss, unrouted_bps, flows_off_target, traffic_bps, own_bps, loops, links, hurt, flows_hurt]
      properties:
        traffic_bps: {type: number, description: All that the figures are about.}
        own_bps: {type: number, description: "Traffic from and to failed nodes, which is lost besides."}
        flows_hurt: {type: integer, description: Counts all the flows that fare worse than now.}
        peak_utilization: {type: number, description: The highest offered load over capacity. It can pass 1.}
        mean_delay_s: {type: number, description: Over delivered packets.}
        loss: {type: number, description: Over sent packets.}
        unrouted_bps: {type: number, description: Traffic that has no path.}
        interval: {$ref: "#/components/schemas/Intervals"}
        flows_off_target: {type: integer}
        worst_failure: {$ref: "#/components/schemas/WorstFailure"}
        coming_peak: {$ref: "#/components/schemas/PeakRange"}
        loops: {type: array, items: {type: string}, description: Destinations whose traffic would loop.}
        links: {type: array, items: {$ref: "#/components/schemas/LinkLoad"}}
        hurt: {type: array, items: {$ref: "#/components/schemas/Hurt"}, description: The flows that fare worst against now.}
    LinkLoad:
      type: object
      required: [name, utilization, up]
      properties:
        name: {type: string}
        utilization: {type: number}
        up: {type: boolean}
    Hurt:
      type: object
      required: [from, to, class, delay_before_s, delay_s, loss_before, loss]
      properties:
        from: {type: string}
        to: {type: string}
        class: {type: string}
        delay_before_s: {type: number}
        delay_s: {type: number, nullable: true}
        loss_before: {type: number}
        loss: {type: number}
    Ranking:
      type: object
      required: [cycle, seen, harm_bps, busiest_link, own_bps, now, failures, links, warnings]
      properties:
        cycle: {type: integer, description: The cycle whose twin was asked.}
        seen: {type: string, format: date-time, description: When that cycle ended.}
        harm_bps: {type: number, description: "Like now and busiest_link, it is with the changes in force and nothing else failed."}
        busiest_link: {type: string}
        own_bps: {type: number, description: Traffic from and to the nodes that the question fails.}
        now: {$ref: "#/components/schemas/Figures"}
        failures: {type: array, items: {$ref: "#/components/schemas/Failure"}, description: The worst first.}
        links: {type: array, items: {$ref: "#/components/schemas/WorstCase"}, description: "Each link that is up, the highest first."}
        warnings: {type: array, items: {type: string}}
    AddedLink:
      type: object
      required: [name, from, to]
      properties:
        name: {type: string}
        from: {type: string}
        to: {type: string}
    Hours:
      type: object
      required: [cycle, seen, target_utilization, next_failure, windows, hours, warnings]
      properties:
        cycle: {type: integer, description: The cycle whose twin was asked.}
        seen: {type: string, format: date-time, description: When that cycle ended.}
        target_utilization: {type: number}
        next_failure: {type: boolean}
        windows: {type: array, items: {$ref: "#/components/schemas/SafeWindow"}}
        hours: {type: array, items: {$ref: "#/components/schemas/Hour"}}
        warnings: {type: array, items: {type: string}}
    Hour:
      type: object
      required: [start, safe, peak_utilization, busiest_link, cut_off_bps]
      properties:
        start: {type: string, format: date-time}
        safe: {type: boolean}
        peak_utilization: {type: number}
        busiest_link: {type: string}
        cut_off_bps: {type: number, description: "Traffic that has a path without the work, and none with it."}
        worst_failure: {$ref: "#/components/schemas/WorstFailure"}
    SafeWindow:
      type: object
      required: [start, end, peak_utilization, busiest_link, cut_off_bps]
      properties:
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        peak_utilization: {type: number}
        busiest_link: {type: string}
        cut_off_bps: {type: number, description: "Traffic that has a path without the work, and none with it."}
        worst_failure: {$ref: "#/components/schemas/WorstFailure"}
    Capacity:
      type: object
      required: [cycle, seen, target_utilization, steering, without_steering, with_steering, saved_bps, cuts, plans, complete, warnings, search, verdict, links, links_without_steering, added_links]
      properties:
        cycle: {type: integer, description: The cycle whose twin was asked.}
        seen: {type: string, format: date-time, description: When that cycle ended.}
        target_utilization: {type: number}
        steering: {type: string, enum: [hold, replan]}
        without_steering: {$ref: "#/components/schemas/Advice"}
        with_steering: {$ref: "#/components/schemas/Advice"}
        saved_bps: {type: number, description: How much less capacity is added with steering.}
        cuts: {type: array, items: {$ref: "#/components/schemas/Cut"}}
        plans: {type: integer, description: How many were tried.}
        complete: {type: boolean, description: "If false, the search ran out of plans, and steering may save more."}
        warnings: {type: array, items: {type: string}}
        search: {type: string, enum: [none, quick, full]}
        verdict: {type: array, items: {type: string}}
        links: {type: array, items: {$ref: "#/components/schemas/WorstCase"}}
        links_without_steering: {type: array, items: {$ref: "#/components/schemas/WorstCase"}}
        added_links: {type: array, items: {$ref: "#/components/schemas/AddedLink"}}
    Advice:
      type: object
      required: [nothing_failed, any_failure, upgrades, added_bps, upgraded]
      properties:
        nothing_failed: {$ref: "#/components/schemas/Growth"}
        any_failure: {$ref: "#/components/schemas/Growth"}
        upgrades: {type: array, items: {$ref: "#/components/schemas/Upgrade"}}
        added_bps: {type: number}
        upgraded: {$ref: "#/components/schemas/Peak"}
        until_replanned: {$ref: "#/components/schemas/Peak"}
    Peak:
      type: object
      required: [peak_utilization, busiest_link, failure]
      properties:
        peak_utilization: {type: number}
        busiest_link: {type: string}
        failure: {$ref: "#/components/schemas/Cause"}
    Growth:
      type: object
      required: [peak_utilization, busiest_link, failure, growth_to_target, growth_to_full]
      properties:
        peak_utilization: {type: number}
        busiest_link: {type: string}
        failure: {$ref: "#/components/schemas/Cause"}
        growth_to_target: {type: number, nullable: true, description: "0.25 is a quarter more. It is null where no link has a load."}
        growth_to_full: {type: number, nullable: true}
    Upgrade:
      type: object
      required: [link, capacity_bps, new_capacity_bps, from, to, worst_utilization, worst_failure]
      properties:
        link: {type: string}
        capacity_bps: {type: number}
        new_capacity_bps: {type: number}
        members: {type: integer}
        new_members: {type: integer}
        reverse: {$ref: "#/components/schemas/UpgradeDirection"}
        from: {type: string}
        to: {type: string}
        worst_utilization: {type: number}
        worst_failure: {$ref: "#/components/schemas/Cause"}
    UpgradeDirection:
      type: object
      required: [link, capacity_bps, new_capacity_bps]
      properties:
        link: {type: string}
        capacity_bps: {type: number}
        new_capacity_bps: {type: number}
        members: {type: integer}
        new_members: {type: integer}
    Cut:
      type: object
      required: [kind, name, unrouted_bps]
      properties:
        kind: {type: string, enum: [link, node, risk, member]}
        name: {type: string}
        unrouted_bps: {type: number}
    WorstCase:
      type: object
      required: [name, utilization, worst_utilization, worst_failure]
      properties:
        name: {type: string}
        utilization: {type: number, description: With nothing failed.}
        worst_utilization: {type: number}
        worst_failure: {$ref: "#/components/schemas/Cause"}
    Cause:
      type: object
      required: [kind, name]
      properties:
        kind: {type: string, enum: [link, node, risk, member, none], description: It is none if every failure lightens the link.}
        name: {type: string}
    Failure:
      type: object
      required: [kind, name, peak_utilization, mean_delay_s, loss, unrouted_bps, busiest_link, harm_bps, own_bps, flows_off_target, loops, forecast]
      properties:
        kind: {type: string, enum: [link, node, risk, member]}
        name: {type: string}
        peak_utilization: {type: number, description: The highest offered load over capacity. It can pass 1.}
        mean_delay_s: {type: number, description: Over delivered packets.}
        loss: {type: number, description: Over sent packets.}
        unrouted_bps: {type: number, description: Traffic that has no path.}
        interval: {$ref: "#/components/schemas/Intervals"}
        busiest_link: {type: string, description: The link that has the peak. Empty if no link carries traffic.}
        harm_bps: {type: number, description: "Traffic with no path, plus each link's load beyond its capacity."}
        own_bps: {type: number, description: "Traffic from and to a failed node, which the other figures leave out."}
        flows_off_target: {type: integer}
        worst_failure: {$ref: "#/components/schemas/WorstFailure"}
        coming_peak: {$ref: "#/components/schemas/PeakRange"}
        loops: {type: array, items: {type: string}}
        forecast: {type: boolean, description: "If false, only loads were worked out, and delay, loss and targets mean nothing."}
