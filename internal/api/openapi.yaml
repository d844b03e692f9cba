openapi: 3.0.3
info:
  title: weir
  version: '1'
  description: >-
    Submit continuous SQL queries over Kafka, post events, and read results and open windows.
    Answers may gain fields. Requests with unknown parameters or fields are refused.
    A boolean parameter with no value is true.
servers:
  - url: /
security:
  - token: []
  - {}
paths:
  /v1:
    get:
      operationId: getInfo
      summary: Describe the server
      responses:
        '200':
          description: The server.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Info'}
        default: {$ref: '#/components/responses/Error'}
  /v1/openapi.yaml:
    get:
      operationId: getDescription
      summary: Get this file
      responses:
        '200':
          description: This file.
          content:
            application/yaml:
              schema: {type: object}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries:
    get:
      operationId: listQueries
      summary: List the queries
      responses:
        '200':
          description: Every query's status, by name, without dead letters.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QueryList'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}:
    get:
      operationId: getQuery
      summary: Get a query's status
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '200':
          description: The status, with the latest dead letters.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Query'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: dropQuery
      summary: Drop a query
      description: >-
        Removes its state and internal topics. Its sources and its target stay.
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/with'
        - $ref: '#/components/parameters/downstream'
        - $ref: '#/components/parameters/force'
      responses:
        '200': {$ref: '#/components/responses/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/pause:
    post:
      operationId: pauseQuery
      summary: Pause a query
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/with'
      responses:
        '200': {$ref: '#/components/responses/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/resume:
    post:
      operationId: resumeQuery
      summary: Resume a paused or failed query
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/with'
        - name: accept_loss
          in: query
          description: Go on past input that was deleted before it was read.
          schema: {type: boolean}
          allowEmptyValue: true
      responses:
        '200': {$ref: '#/components/responses/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/reset:
    post:
      operationId: resetQuery
      summary: Start a query again with no state
      description: >-
        Its output stays, so rows will repeat.
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/with'
        - $ref: '#/components/parameters/downstream'
      responses:
        '200': {$ref: '#/components/responses/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/windows:
    get:
      operationId: inspectQuery
      summary: Read open windows or running totals
      parameters:
        - $ref: '#/components/parameters/name'
        - name: key
          in: query
          description: VALUE, for any GROUP BY column, or COLUMN=VALUE. A group must match them all.
          schema: {type: array, items: {type: string}}
        - name: limit
          in: query
          description: The most rows. 0 or none is 1000.
          schema: {type: integer, minimum: 0, maximum: 100000}
        - name: panes
          in: query
          description: Add the panes and trees of the first few groups.
          schema: {type: boolean}
          allowEmptyValue: true
        - name: stage
          in: query
          description: An aggregation, counted from 1 with the innermost first. 0 or none is the last that holds anything.
          schema: {type: integer, minimum: 0, maximum: 1000}
        - $ref: '#/components/parameters/node'
      responses:
        '200':
          description: The query's state at one moment.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Inspection'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/samples:
    get:
      operationId: getSamples
      summary: Read a query's recent rates, lag and delay
      parameters:
        - $ref: '#/components/parameters/name'
        - $ref: '#/components/parameters/node'
      responses:
        '200':
          description: Samples of the last few minutes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SampleList'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/dead-letters:
    get:
      operationId: listDeadLetters
      summary: Read a query's latest dead letters
      parameters:
        - $ref: '#/components/parameters/name'
        - name: limit
          in: query
          description: The most dead letters. 0 or none is 20.
          schema: {type: integer, minimum: 0, maximum: 1000}
      responses:
        '200':
          description: The dead letters, oldest first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DeadLetterList'}
        default: {$ref: '#/components/responses/Error'}
  /v1/queries/{name}/results:
    get:
      operationId: followResults
      summary: Follow a query's committed rows
      parameters:
        - $ref: '#/components/parameters/name'
        - name: last
          in: query
          description: Start about this many rows back.
          schema: {type: integer, minimum: 0, maximum: 100000}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        default: {$ref: '#/components/responses/Error'}
  /v1/scripts:
    post:
      operationId: submitScript
      summary: Submit SQL
      description: >-
        Takes CREATE, INSERT INTO, SET, DROP, SHOW, DESCRIBE and EXPLAIN. Nothing changes unless all of it can.
        A body that starts with a brace is read as JSON and any other as SQL, whatever its content type.
        Parameters add to the fields of a JSON body.
      parameters:
        - name: dry_run
          in: query
          description: Only say what would change.
          schema: {type: boolean}
          allowEmptyValue: true
        - name: reset
          in: query
          description: Let a query whose meaning has changed start again.
          schema: {type: boolean}
          allowEmptyValue: true
        - $ref: '#/components/parameters/force'
        - $ref: '#/components/parameters/set'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Script'}
          text/plain:
            schema: {type: string}
      responses:
        '200': {$ref: '#/components/responses/Outcome'}
        default: {$ref: '#/components/responses/Error'}
  /v1/plans:
    post:
      operationId: plan
      summary: Predict how queries would run
      description: >-
        Compares the topologies for a script's queries, or for one that has been submitted, and says how many servers they need.
        It changes nothing. A body that starts with a brace is read as JSON and any other as SQL.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Question'}
          text/plain:
            schema: {type: string}
      responses:
        '200':
          description: The plans.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Plans'}
        default: {$ref: '#/components/responses/Error'}
  /v1/scale:
    get:
      operationId: getScale
      summary: Say how many servers the cluster should have
      responses:
        '200':
          description: The numbers.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Scale'}
        default: {$ref: '#/components/responses/Error'}
  /v1/select:
    post:
      operationId: select
      summary: Run a SELECT
      description: >-
        Takes one SELECT, after any SET, CREATE STREAM and CREATE VIEW, and leaves nothing behind.
        The body is read as that of /v1/scripts is.
      parameters:
        - name: until
          in: query
          description: When to stop. With none, a SELECT on a topic runs until the client leaves.
          schema: {type: string, enum: [end, caught-up]}
        - $ref: '#/components/parameters/set'
        - name: input
          in: query
          description: NAME=PATH reads a stream from a file inside the server's --files-dir.
          schema: {type: array, items: {type: string}}
        - name: bounds
          in: query
          description: Add window_start and window_end, if they are not selected.
          schema: {type: boolean}
          allowEmptyValue: true
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Selection'}
          text/plain:
            schema: {type: string}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        default: {$ref: '#/components/responses/Error'}
  /v1/streams:
    get:
      operationId: listStreams
      summary: List the streams
      responses:
        '200':
          description: The declared streams and the targets of queries.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/StreamList'}
        default: {$ref: '#/components/responses/Error'}
  /v1/streams/{name}:
    get:
      operationId: getStream
      summary: Describe a stream
      parameters:
        - $ref: '#/components/parameters/name'
      responses:
        '200':
          description: The stream.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stream'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: postEvents
      summary: Write events to a stream
      description: >-
        Takes one JSON object, an array of them or JSON lines, whatever the content type, plain or as gzip.
        Every event is checked before any is written, and they are written in order.
      parameters:
        - $ref: '#/components/parameters/name'
        - name: key
          in: query
          description: The field that gives the Kafka key, in place of the stream's key option.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - {type: object}
                - {type: array, items: {type: object}, maxItems: 100000}
          application/x-ndjson:
            schema: {type: string}
      responses:
        '200':
          description: Kafka has every event.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Posted'}
        default: {$ref: '#/components/responses/Error'}
  /v1/nodes:
    get:
      operationId: listNodes
      summary: List the cluster's servers, and who owns what
      responses:
        '200':
          description: The servers, by URL.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Cluster'}
        default: {$ref: '#/components/responses/Error'}
  /v1/part:
    get:
      operationId: getPart
      summary: Get this server's own part of every status
      description: Servers call it on one another.
      parameters:
        - $ref: '#/components/parameters/node'
        - name: query
          in: query
          description: Only this query, brought up to date first, and those upstream of it.
          schema: {type: string}
      responses:
        '200':
          description: The server's report.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Report'}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read the metrics
      responses:
        '200':
          description: Prometheus's exposition format.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /healthz:
    get:
      operationId: getHealth
      summary: Ask whether the process answers
      security: []
      responses:
        '200':
          description: It does.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Error'}
  /readyz:
    get:
      operationId: getReadiness
      summary: Ask whether the catalog is read and the brokers answer
      security: []
      responses:
        '200':
          description: Both hold. Otherwise the status is 503.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Required if the server was started with a token.
  parameters:
    node:
      name: node
      in: query
      description: This server's id, to get its own part alone. Any other is refused.
      schema: {type: string}
    name: {name: name, in: path, required: true, schema: {type: string}}
    with:
      name: with
      in: query
      description: Further queries. The request acts on all of them or on none.
      schema: {type: array, items: {type: string}}
    downstream:
      name: downstream
      in: query
      description: Include the queries that read the output, by any route.
      schema: {type: boolean}
      allowEmptyValue: true
    force:
      name: force
      in: query
      description: Drop a query even if others read its output.
      schema: {type: boolean}
      allowEmptyValue: true
    set:
      name: set
      in: query
      description: NAME=VALUE is a setting for the whole script.
      schema: {type: array, items: {type: string}}
  responses:
    Outcome:
      description: What was done.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Outcome'}
    Events:
      description: >-
        Server-sent events, each with one line of JSON. Events gives the data of each kind.
        A comment line comes after 15 seconds of silence.
      content:
        text/event-stream:
          schema: {type: string}
    Error:
      description: >-
        The status goes by the code: invalid 400 (405 for a wrong method), unauthorized 401, forbidden 403, not_found 404,
        conflict 409, too_large 413, too_many 429, internal 500, unavailable 503.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorDocument'}
  schemas:
    Time: {type: string, format: date-time, example: '2025-03-10T10:00:05.000Z'}
    Row:
      type: object
      description: A value for each column. Integers may need all 64 bits.
    DeadLetter:
      type: object
      description: A record that could not be used, or a result that could not be made.
      properties:
        reason: {type: string, enum: [late, malformed, future, error]}
        detail: {type: string}
        query: {type: string}
        source: {type: string}
        partition: {type: integer}
        offset: {type: integer, format: int64}
        record: {type: string}
        record_base64: {type: string, description: In place of a record that is not UTF-8.}
        truncated: {type: boolean}
        record_bytes: {type: integer, description: The size of a truncated record.}
    Events:
      type: object
      description: Not a document. Each property is a kind of server-sent event, with the schema of its data.
      properties:
        columns: {type: array, items: {$ref: '#/components/schemas/Column'}}
        row: {$ref: '#/components/schemas/Row'}
        delete:
          type: object
          required: [key]
          properties:
            key: {type: string, description: The Kafka key of a row that no longer holds.}
        notice:
          type: object
          required: [message]
          properties:
            message: {type: string}
        done: {$ref: '#/components/schemas/Records'}
        error: {$ref: '#/components/schemas/Error'}
    Info:
      type: object
      description: The server.
      required: [version, cluster, brokers, started]
      properties:
        version: {type: string}
        cluster: {type: string}
        brokers: {type: array, items: {type: string}}
        started: {$ref: '#/components/schemas/Time'}
    Health:
      type: object
      description: A probe's answer.
      required: [status]
      properties:
        status: {type: string, enum: [ok]}
    QueryList:
      type: object
      required: [queries]
      properties:
        queries: {type: array, items: {$ref: '#/components/schemas/Query'}}
    Query:
      type: object
      description: A query's status. It includes work that is not yet committed.
      required: [name, state, waiting_for, sql, sources, target, columns, topology, owners, records, rates, lag, partitions, delay_ms, batches, state_size, restarts, dead_letter_topic]
      properties:
        name: {type: string}
        state: {type: string, enum: [starting, running, paused, retrying, failed, finished, dropping, unknown]}
        waiting_for: {type: string, description: One plain sentence.}
        sql: {type: string}
        sources: {type: array, items: {type: string}, description: Topics.}
        target: {type: string, description: "A topic, or a folder, which ends in a slash."}
        columns: {type: array, items: {$ref: '#/components/schemas/Column'}}
        topology: {type: string, enum: [single, broadcast, shuffle]}
        owners: {type: array, items: {$ref: '#/components/schemas/Owner'}}
        records: {$ref: '#/components/schemas/Records'}
        rates: {$ref: '#/components/schemas/Rates'}
        lag: {type: integer, format: int64, description: Offsets left to read.}
        watermark: {$ref: '#/components/schemas/Time'}
        partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}}
        delay_ms: {type: integer, format: int64, description: How long the last batch's oldest record waited to be committed.}
        batches: {$ref: '#/components/schemas/Batches'}
        state_size: {$ref: '#/components/schemas/StateSize'}
        lookups: {type: array, items: {$ref: '#/components/schemas/Lookup'}, description: One for each table in a database.}
        restore: {$ref: '#/components/schemas/Restore'}
        last_error: {$ref: '#/components/schemas/Fault'}
        restarts: {type: integer, format: int64, description: Recoveries since the server started.}
        dead_letter_topic: {type: string}
        dead_letters: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}, description: "The latest few, oldest first."}
    Column:
      type: object
      description: A name and an SQL type.
      required: [name, type]
      properties:
        name: {type: string}
        type: {type: string}
    Records:
      type: object
      description: What became of a query's records, over all its runs.
      required: [read, used, filtered, late, malformed, future, error, tombstone, partly_late, rows, failed_rows]
      properties:
        read: {type: integer, format: int64, description: "The sum of used, filtered, late, malformed, future, error and tombstone."}
        used: {type: integer, format: int64}
        filtered: {type: integer, format: int64}
        late: {type: integer, format: int64}
        malformed: {type: integer, format: int64}
        future: {type: integer, format: int64}
        error: {type: integer, format: int64}
        tombstone: {type: integer, format: int64}
        partly_late: {type: integer, format: int64, description: Used records that missed some of their windows.}
        rows: {type: integer, format: int64, description: Results written.}
        failed_rows: {type: integer, format: int64, description: Results that became dead letters.}
    Rates:
      type: object
      description: Per second, over the last few seconds.
      required: [read, rows]
      properties:
        read: {type: number}
        rows: {type: number}
    Partition:
      type: object
      description: One partition of a query's input.
      required: [topic, partition, offset, end, lag, state]
      properties:
        topic: {type: string}
        partition: {type: integer}
        offset: {type: integer, format: int64, description: The next to read.}
        end: {type: integer, format: int64}
        lag: {type: integer, format: int64}
        watermark: {$ref: '#/components/schemas/Time'}
        state: {type: string, enum: [reading, caught-up, idle, ahead, blocked, stopped], description: A partition that is ahead is paused for the others.}
    Batches:
      type: object
      description: A query's commits since it last started.
      required: [interval_ms, auto, closed_by]
      properties:
        interval_ms: {type: integer, format: int64, description: "The setting max_delay, or what auto has chosen."}
        auto: {type: boolean}
        closed_by: {$ref: '#/components/schemas/ClosedBy'}
    ClosedBy:
      type: object
      description: Batches, counted by their trigger.
      required: [batch_size, max_delay, limit]
      properties:
        batch_size: {type: integer, format: int64}
        max_delay: {type: integer, format: int64}
        limit: {type: integer, format: int64, description: Closed by weir's own limit on a transaction's bytes and length.}
    StateSize:
      type: object
      required: [bytes, partials, disk_bytes, memory_bytes, memory_limit_bytes, spilled_bytes, cache_misses]
      properties:
        bytes: {type: integer, format: int64, description: "The committed state, as it is stored."}
        partials: {type: integer, format: int64, description: One for each group in each pane.}
        disk_bytes: {type: integer, format: int64, description: The room that the query's directory takes.}
        memory_bytes: {type: integer, format: int64, description: The state in memory. It is 0 unless the query is running.}
        memory_limit_bytes: {type: integer, format: int64, description: What that may take just now. It is 0 unless the query is running.}
        spilled_bytes: {type: integer, format: int64, description: "The state that has left memory, as it is stored."}
        cache_misses: {type: integer, format: int64, description: "Keys that were looked for on disk, since the query last started."}
        cache_hit_rate: {type: number, minimum: 0, maximum: 1, description: The share of the latest records that needed no such read. It is absent until the query has used a record.}
    Lookup:
      type: object
      description: What a query has asked of a table in a database, since the query last started.
      required: [table, database, hits, misses, queries, cache_bytes]
      properties:
        table: {type: string}
        database: {type: string, description: "Its URL, with no password or parameters."}
        hits: {type: integer, format: int64, description: Lookups that the cache answered.}
        misses: {type: integer, format: int64, description: Keys that the database was asked for.}
        queries: {type: integer, format: int64, description: The batches that those went in.}
        cache_bytes: {type: integer, format: int64}
    Restore:
      type: object
      description: How far a query has read its changelog, in offsets. It is there only while the query restores its state.
      required: [read, total]
      properties:
        read: {type: integer, format: int64}
        total: {type: integer, format: int64}
    Fault:
      type: object
      description: An error that a query met.
      required: [message, time]
      properties:
        message: {type: string}
        time: {$ref: '#/components/schemas/Time'}
    SampleList:
      type: object
      required: [samples]
      properties:
        samples: {type: array, items: {$ref: '#/components/schemas/Sample'}}
    Sample:
      type: object
      description: A query at one moment.
      required: [time, rates, lag, delay_ms]
      properties:
        time: {$ref: '#/components/schemas/Time'}
        rates: {$ref: '#/components/schemas/Rates'}
        lag: {type: integer, format: int64}
        delay_ms: {type: integer, format: int64}
    DeadLetterList:
      type: object
      required: [dead_letters]
      properties:
        dead_letters: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}}
    Inspection:
      type: object
      description: A query's state at one moment.
      required: [query, as_of, live, stage, columns, rows, truncated, held_back, windows, notes]
      properties:
        query: {type: string}
        as_of: {$ref: '#/components/schemas/Time'}
        live: {type: boolean, description: "False if the query is stopped, and this is what it had committed."}
        watermark: {$ref: '#/components/schemas/Time'}
        stage: {type: integer, description: "The stage that is shown, or 0 if the query keeps no state."}
        columns: {type: array, items: {$ref: '#/components/schemas/Column'}}
        rows: {type: array, items: {$ref: '#/components/schemas/Row'}, description: "One for each open window and group, or for each running total."}
        truncated: {type: boolean, description: There are more rows than the limit.}
        held_back: {type: array, items: {type: integer}, description: "The places in rows, from 0, of those that HAVING would not pass as they are."}
        windows: {type: array, items: {$ref: '#/components/schemas/Window'}}
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}, description: Only with the parameter panes.}
        notes: {type: array, items: {type: string}, description: Sentences for people.}
    Window:
      type: object
      description: An open window.
      required: [start, end, rows]
      properties:
        start: {$ref: '#/components/schemas/Time'}
        end: {$ref: '#/components/schemas/Time'}
        rows: {type: integer}
    Group:
      type: object
      description: How one key's state is laid out.
      required: [key, aggregates, panes, trees]
      properties:
        key: {type: object, description: The GROUP BY columns.}
        aggregates: {type: array, items: {type: string}, description: The names of each pane's values.}
        panes: {type: array, items: {$ref: '#/components/schemas/Pane'}}
        trees: {type: array, items: {$ref: '#/components/schemas/Tree'}}
    Pane:
      type: object
      description: A group's partial results for a stretch of time. A running total has one, with no times.
      required: [entered, values]
      properties:
        start: {$ref: '#/components/schemas/Time'}
        end: {$ref: '#/components/schemas/Time'}
        entered: {type: boolean, description: The sliding aggregates and trees hold it.}
        values: {type: array, items: {type: string, nullable: true}}
    Tree:
      type: object
      description: One aggregate's FlatFAT.
      required: [aggregate, levels, front, back]
      properties:
        aggregate: {type: string}
        levels: {type: array, items: {type: array, items: {type: string, nullable: true}}, description: From the root to the leaves. An empty node is null.}
        front: {type: integer, description: "The leaf with the oldest pane, from 0."}
        back: {type: integer, description: The leaf with the newest pane.}
    Question:
      type: object
      description: Either sql or query. The figures replace what would be measured or assumed.
      additionalProperties: false
      properties:
        sql: {type: string}
        set: {type: object, additionalProperties: {type: string}, description: Settings for the whole script.}
        query: {type: string, description: The name of a query that has been submitted.}
        rate: {type: number, description: 'Records a second, in each stream that the script does not write.'}
        keys: {type: integer}
        record_bytes: {type: integer}
        partitions: {type: integer}
        servers: {type: integer}
        cores: {type: integer, description: Of each server.}
        memory_bytes: {type: integer, description: For the state of each server.}
        sizing: {type: boolean, description: 'Compare the options on the servers that each query needs, unless servers is given, and cover printed queries too.'}
    Plans:
      type: object
      description: How some queries would run.
      required: [queries, servers, enough]
      properties:
        answers: {type: string, description: 'Those of SHOW, DESCRIBE and EXPLAIN.'}
        queries: {type: array, items: {$ref: '#/components/schemas/Plan'}}
        servers: {type: integer, description: How many the queries need together.}
        enough: {type: boolean, description: False if no number of servers is enough for one of them.}
    Plan:
      type: object
      description: How a query would run. One that only prints its rows has no advice.
      required: [name, operators]
      properties:
        name: {type: string}
        operators: {type: string, description: Text for people.}
        advice: {$ref: '#/components/schemas/Advice'}
    Advice:
      type: object
      description: The planner's comparison of the topologies.
      required: [load, options, topology, why, servers, enough]
      properties:
        load: {$ref: '#/components/schemas/Load'}
        options: {type: array, items: {$ref: '#/components/schemas/Option'}}
        topology: {type: string, enum: [single, broadcast, shuffle], description: The winner.}
        why: {type: string}
        current: {type: string, description: The topology of a query that has been submitted.}
        servers: {type: integer, description: 'The fewest that leave the busiest at most 70% busy. If none are enough, the most that help.'}
        enough: {type: boolean}
    Load:
      type: object
      description: What the options were modelled with.
      required: [rate, keys, record_bytes, partitions, servers, cores, memory_bytes, shards, assumed]
      properties:
        rate: {type: number}
        keys: {type: integer, description: 0 if the query has no key.}
        record_bytes: {type: integer}
        partitions: {type: integer}
        servers: {type: integer}
        cores: {type: integer}
        memory_bytes: {type: integer}
        shards: {type: integer}
        assumed: {type: array, items: {type: string}, description: The fields that were neither given nor measured.}
    Option:
      type: object
      description: The prediction for one topology.
      required: [topology, busy, cores, readers, combine, sent, appends, max_rate, limit]
      properties:
        topology: {type: string, enum: [single, broadcast, shuffle]}
        delay_ms: {type: number, description: The mean time from a record's arrival to its commit. Left out if the servers would not keep up.}
        busy: {type: number, description: The share of the busiest server that is used.}
        cores: {type: number, description: The CPU that all the servers use.}
        readers: {type: integer, description: The servers that read the input.}
        combine: {type: boolean, description: Whether they send partial results.}
        sent: {type: number, description: Rows through the shuffle for each that passes the filters.}
        appends: {type: number, description: Writes a second to partitions of the shuffle topic.}
        max_rate: {type: number, description: The records a second that would fill the busiest server.}
        limit: {type: string, enum: [reading, network, aggregating, memory, hot-key, partitions, shards], description: The reason for that.}
    Scale:
      type: object
      description: How many servers the cluster has, and how many it should.
      required: [servers, wanted, why, load]
      properties:
        servers: {type: integer}
        wanted: {type: integer}
        why: {type: string}
        since: {$ref: '#/components/schemas/Time'}
        load: {type: number, description: The share of the last period that the busiest worker of the server that answers was busy.}
    Script:
      type: object
      description: SQL for the catalog.
      additionalProperties: false
      required: [sql]
      properties:
        sql: {type: string}
        set: {type: object, additionalProperties: {type: string}, description: Settings for the whole script.}
        dry_run: {type: boolean}
        reset: {type: boolean}
        force: {type: boolean}
    Outcome:
      type: object
      description: What was done, or in a dry run would be.
      required: [dry_run, changes, warnings, answers]
      properties:
        dry_run: {type: boolean}
        changes: {type: array, items: {$ref: '#/components/schemas/Change'}}
        warnings: {type: array, items: {type: string}}
        answers: {type: array, items: {$ref: '#/components/schemas/Answer'}, description: "Those of SHOW, DESCRIBE and EXPLAIN, in order."}
    Change:
      type: object
      description: What became of one object.
      required: [kind, name, action]
      properties:
        kind: {type: string, enum: [stream, view, query]}
        name: {type: string}
        action: {type: string, enum: [created, replaced, unchanged, dropped, paused, resumed, reset]}
        detail: {type: string}
    Answer:
      type: object
      description: Either text, or columns and rows.
      properties:
        text: {type: string}
        columns: {type: array, items: {$ref: '#/components/schemas/Column'}}
        rows: {type: array, items: {$ref: '#/components/schemas/Row'}}
    Selection:
      type: object
      description: A script with one SELECT.
      additionalProperties: false
      required: [sql]
      properties:
        sql: {type: string}
        set: {type: object, additionalProperties: {type: string}}
        inputs: {type: object, additionalProperties: {type: string}, description: "Paths inside the server's --files-dir, by stream."}
        until: {type: string, enum: [end, caught-up]}
        bounds: {type: boolean}
    StreamList:
      type: object
      required: [streams]
      properties:
        streams: {type: array, items: {$ref: '#/components/schemas/Stream'}}
    Stream:
      type: object
      description: A declared stream, or the target of a query.
      required: [name, topic, declared, columns, sql, writers, readers]
      properties:
        name: {type: string}
        topic: {type: string}
        declared: {type: boolean}
        columns: {type: array, items: {$ref: '#/components/schemas/Column'}}
        sql: {type: string}
        writers: {type: array, items: {type: string}, description: Queries.}
        readers: {type: array, items: {type: string}, description: Queries.}
    Posted:
      type: object
      description: Where events went.
      required: [topic, written]
      properties:
        topic: {type: string}
        written: {type: integer}
    Cluster:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: '#/components/schemas/Node'}}
        wanted: {type: integer, description: "How many servers the load needs, if the leader has said."}
    Node:
      type: object
      required: [id, url, state, leader, self, load, lag, holdings]
      properties:
        id: {type: string, description: It is kept in the state directory.}
        url: {type: string, description: Empty if it advertises none.}
        state: {type: string, enum: [serving, standby, leaving]}
        leader: {type: boolean, description: It divides the work.}
        self: {type: boolean, description: It is the server that was asked.}
        problem: {type: string, description: Why it did not answer. Only what the group knows of it is then given.}
        version: {type: string}
        started: {$ref: '#/components/schemas/Time'}
        load: {type: number, description: The share of the time that its busiest worker is busy.}
        lag: {type: integer, format: int64, description: Offsets left to read by its running queries.}
        holdings: {type: array, items: {$ref: '#/components/schemas/Holding'}}
    Holding:
      type: object
      description: A server's part in a query. A query whose topology is single is all shard 0.
      required: [query, topology, own, warm, warming]
      properties:
        query: {type: string}
        topology: {type: string, enum: [single, broadcast, shuffle]}
        own: {type: array, items: {type: integer}, description: The shards that it computes.}
        warm: {type: array, items: {type: integer}, description: Those of which it has a copy that has caught up.}
        warming: {type: array, items: {type: integer}, description: Those of which it is making a copy.}
    Owner:
      type: object
      required: [node, url, shards]
      properties:
        node: {type: string}
        url: {type: string}
        shards: {type: array, items: {type: integer}, description: Empty if the topology is single.}
    Report:
      type: object
      required: [node, round, wanted, parts]
      properties:
        node: {$ref: '#/components/schemas/Node'}
        round: {type: integer, format: int64, description: That of the assignment which it follows.}
        wanted: {type: integer}
        parts: {type: array, items: {$ref: '#/components/schemas/Part'}}
    Part:
      type: object
      required: [revision, settled, computes, status]
      properties:
        revision: {type: integer, format: int64, description: The place of the query's entry in the catalog.}
        settled: {type: boolean, description: The server has acted on that entry.}
        computes: {type: boolean, description: "The status is the query's, or that of the server's shards."}
        status: {$ref: '#/components/schemas/Query'}
    ErrorDocument:
      type: object
      required: [error]
      properties:
        error: {$ref: '#/components/schemas/Error'}
    Error:
      type: object
      description: A refusal or a failure.
      required: [code, message]
      properties:
        code: {type: string, enum: [invalid, unauthorized, forbidden, not_found, conflict, too_large, too_many, internal, unavailable]}
        message: {type: string, description: "The whole story, for people."}
        line: {type: integer, description: "The place in the SQL or the body, from 1."}
        column: {type: integer}
        cause: {type: string, description: The part of the message to show at that place.}
        fix: {type: string}
