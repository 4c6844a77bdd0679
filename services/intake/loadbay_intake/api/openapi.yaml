openapi: 3.1.0
info:
  title: Loadbay
  version: "1"
  description: Upload batch files, and follow them into PostgreSQL.
security:
  - apiKey: []

paths:
  /channels:
    get:
      operationId: listChannels
      summary: The channels that this key reaches.
      responses:
        "200":
          description: The channels, and whether the key is the admin key.
          content:
            application/json:
              schema:
                type: object
                required: [items, admin]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Channel"}}
                  admin: {type: boolean}
        "401": &problem {$ref: "#/components/responses/Problem"}
        "503": &later {$ref: "#/components/responses/TryLater"}

  /channels/{name}:
    post:
      operationId: upload
      summary: Upload one batch.
      description: >
        The answer comes once every cell has been checked. A pipeline that has a reply template
        answers with that instead of the receipt. A key that does not reach the channel gets 401,
        whether or not the channel exists. The admin key gets 404 where it does not.
      parameters:
        - &name {name: name, in: path, required: true, schema: {type: string}, example: cdr-upload}
        - name: filename
          in: query
          description: Names the document, and gives its format where the content type does not.
          schema: {type: string}
        - &repeat
          name: repeat
          in: query
          description: Loads a file that would otherwise be rejected as `REPEATED_FILE`.
          schema: {type: boolean, default: false}
        - &preview
          name: preview
          in: query
          description: Does all that a load would, and keeps nothing. The answer waits for the end.
          schema: {type: boolean, default: false}
        - &overwrite
          name: overwrite
          in: query
          description: Lets a correction follow a later batch on a table that takes turns.
          schema: {type: boolean, default: false}
        - &key
          name: Idempotency-Key
          in: header
          description: The same key with the same bytes gets the first answer.
          schema: {type: string, minLength: 1, maxLength: 255}
        - name: Content-Encoding
          in: header
          schema: {type: string, enum: [gzip, zstd, identity]}
      requestBody:
        content:
          text/csv: &file {schema: {type: string, format: binary}}
          text/plain: *file
          application/json: {schema: {}}
          application/x-ndjson: *file
          application/xml: *file
          application/edi-x12: *file
          application/edifact: *file
          application/x-bai2: *file
          application/x-mt940: *file
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: *file
          application/vnd.apache.parquet: *file
          application/zip: *file
          application/octet-stream: *file
          multipart/form-data:
            schema:
              type: object
              properties:
                file: {type: array, items: {type: string, format: binary}}
      responses: &taken
        "200":
          description: The finished batch, of a preview or where the ack mode is on-complete.
          headers: &location
            Location: {required: true, description: The batch., schema: {type: string}}
          content: &batch
            application/json: {schema: {$ref: "#/components/schemas/Batch"}}
        "202":
          description: The upload is durable, and will reach a final state by itself.
          headers: *location
          content:
            application/json: {schema: {$ref: "#/components/schemas/Receipt"}}
        "400": *problem
        "401": *problem
        "404": *problem
        "408": *problem
        "409": *problem
        "413": *problem
        "415": *problem
        "429": *later
        "500": *problem
        "503": *later
    get:
      operationId: getChannel
      summary: What the channel expects of a file.
      parameters: [*name]
      responses:
        "200":
          description: Its sources, each with its formats, columns and rules.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Expectations"}}
        "401": *problem
        "404": *problem
        "503": *later

  /channels/{name}/template:
    get:
      operationId: getTemplate
      summary: An empty file with the headings of a source.
      parameters:
        - *name
        - {name: format, in: query, schema: {type: string, enum: [csv, xlsx], default: csv}}
        - {name: source, in: query, description: The default is the first with a template., schema: {type: string}}
      responses:
        "200":
          description: The template.
          content:
            text/csv: *file
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: *file
        "400": *problem
        "401": *problem
        "404": *problem
        "503": *later

  /channels/{name}/cancel:
    post:
      operationId: cancelUpload
      summary: Make sure that no upload loads under a key, unless one has arrived whole already.
      parameters:
        - *name
        - {name: Idempotency-Key, in: header, required: true, schema: {type: string, minLength: 1, maxLength: 255}}
      responses:
        "200":
          description: Whether it was in time, or else the batch of that upload.
          content:
            application/json:
              schema:
                type: object
                required: [cancelled, batchId]
                properties:
                  cancelled: {type: boolean}
                  batchId: {type: [string, "null"], format: uuid}
        "400": *problem
        "401": *problem
        "404": *problem
        "503": *later

  /batches:
    get:
      operationId: listBatches
      summary: Batches, newest first. CSV gives them all.
      parameters:
        - {name: channel, in: query, schema: {type: string, pattern: "^[A-Za-z0-9._+-]*$"}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - name: file
          in: query
          description: A part of the name of one of its files, in any case.
          schema: {type: string, maxLength: 255, pattern: "^[^\\x00\\n]*$"}
        - name: from
          in: query
          description: A day or a time, in UTC unless it has an offset.
          schema: &moment
            type: string
            anyOf: [{format: date}, {format: date-time}, {pattern: "^20[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){1,2}$"}]
            examples: ["2027-01-05", "2027-01-05T06:00:00+01:00"]
        - {name: to, in: query, description: A day includes all of it., schema: *moment}
        - name: open
          in: query
          description: Whether something of its upload is still to be mended.
          schema: {type: boolean}
        - {name: preview, in: query, schema: {type: boolean}}
        - {name: correction, in: query, schema: {type: boolean}}
        - {name: repeat, in: query, schema: {type: boolean}}
        - name: related
          in: query
          description: The batch whose corrections, repeats and previews these are.
          schema: {type: string, format: uuid}
        - {name: waitingFor, in: query, schema: {type: string, format: uuid}}
        - {name: cursor, in: query, schema: {type: string, format: uuid}}
        - &limit
          name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
      responses:
        "200":
          description: A page of batches.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Batch"}}
                  next: &next {type: [string, "null"], description: The path of the next page.}
            text/csv: &csv {schema: {type: string}}
        "400": *problem
        "401": *problem
        "503": *later

  /batches/{id}:
    get:
      operationId: getBatch
      summary: One batch.
      parameters:
        - &id {name: id, in: path, required: true, schema: {type: string, format: uuid}}
        - name: wait
          in: query
          description: Seconds to wait for a final status.
          schema: {type: number, minimum: 0, maximum: 3600}
      responses:
        "200": {description: The batch., content: *batch}
        "400": *problem
        "401": *problem
        "404": *problem
        "503": *later

  /batches/{id}/issues:
    get:
      operationId: listIssues
      summary: A batch's issues, in file order. CSV gives them all.
      parameters:
        - *id
        - &cursor
          name: cursor
          in: query
          schema: {type: integer, minimum: 0, maximum: 4611686018427387904}
        - *limit
        - &generation
          name: generation
          in: query
          description: The latest, unless an earlier one is named.
          schema: {type: integer, minimum: 0, maximum: 4611686018427387904}
      responses:
        "200":
          description: A page of issues.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Issue"}}
                  next: *next
            text/csv: *csv
        "400": *problem
        "401": *problem
        "404": *problem
        "410": *problem
        "503": *later

  /batches/{id}/dead-letters:
    get:
      operationId: listDeadLetters
      summary: A batch's dead letters. The CSV can be corrected and uploaded as it is.
      parameters: [*id, *cursor, *limit, *generation]
      responses:
        "200":
          description: A page of records as they arrived, each with its `_cxl_dlq_` fields.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items:
                    type: array
                    items: {type: object, additionalProperties: {type: [string, "null"]}}
                  next: *next
            text/csv: *csv
        "400": *problem
        "401": *problem
        "404": *problem
        "410": *problem
        "503": *later

  /batches/{id}/causes:
    get:
      operationId: listCauses
      summary: The issues by column and cause, with what to change. Those of whole files come first.
      parameters: [*id]
      responses:
        "200":
          description: Every cause.
          content:
            application/json:
              schema:
                type: object
                required: [items, rowCount, columns, envelope]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Cause"}}
                  rowCount: {type: integer, description: The records that have an issue.}
                  columns:
                    type: object
                    description: By source.
                    additionalProperties: &columns {type: array, items: {$ref: "#/components/schemas/Column"}}
                  envelope:
                    type: array
                    description: The `$doc` values outside any group, of the first 20 rejected documents.
                    items:
                      allOf: [{$ref: "#/components/schemas/Column"}]
                      properties:
                        document: {type: integer}
                        kept: {type: boolean}
                        value: {type: [string, "null"]}
        "410": *problem
        "401": *problem
        "404": *problem
        "503": *later

  /batches/{id}/sample:
    get:
      operationId: getSample
      summary: The first ten good records of a preview's first five documents, in their standard form.
      parameters: [*id]
      responses:
        "200":
          description: It is empty for any other batch.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [document, columns, rows]
                      properties:
                        document: {type: integer}
                        columns: *columns
                        rows: {type: array, items: {type: object, required: [line, cells]}}
        "401": *problem
        "404": *problem
        "410": *problem
        "503": *later

  /batches/{id}/rows:
    get:
      operationId: listRows
      summary: The records that have an issue which fits the filter, each with all of its issues.
      parameters:
        - *id
        - {name: cause, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: field, in: query, schema: {type: string}}
        - {name: search, in: query, description: "A part of the issue's value, or its line.", schema: {type: string}}
        - *cursor
        - *limit
      responses:
        "200":
          description: A page of records, in the order of the files.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Row"}}
                  next: *next
        "400": *problem
        "410": *problem
        "401": *problem
        "404": *problem
        "503": *later

  /batches/{id}/rows/{row}:
    get:
      operationId: getLineage
      summary: The file and line of a stored row, from its `_batch_id` and `_row`.
      parameters:
        - *id
        - {name: row, in: path, required: true, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: Where the row came from. The line is known once the batch is final.
          content:
            application/json:
              schema:
                type: object
                required: [batchId, document, row, line]
                properties:
                  batchId: {type: string, format: uuid}
                  document: {type: string}
                  row: {type: [integer, "null"]}
                  line: {type: [integer, "null"]}
        "401": *problem
        "404": *problem
        "503": *later

  /batches/{id}/retry:
    post:
      operationId: retryBatch
      summary: Resume a failed batch. Takes the admin key.
      parameters: [*id]
      responses: &restarted
        "202": {description: The batch has started again., headers: *location, content: *batch}
        "401": *problem
        "403": *problem
        "404": *problem
        "409": *problem
        "503": *later

  /batches/{id}/replay:
    post:
      operationId: replayBatch
      summary: Run a finished batch again through the current deployment. Takes the admin key.
      parameters:
        - *id
        - *preview
        - name: allowRemovals
          in: query
          description: Lifts `max_removed` for this run.
          schema: {type: boolean, default: false}
      responses:
        <<: *restarted
        "200": {description: The finished preview., headers: *location, content: *batch}
        "429": *later
        "500": *problem
        "400": *problem

  /batches/{id}/corrections:
    post:
      operationId: correctBatch
      summary: Judge the stored upload again with edits, and write what it had not stored.
      parameters: [*id, *preview, *overwrite]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [edits]
              additionalProperties: false
              properties:
                edits: {type: array, items: {$ref: "#/components/schemas/Edit"}}
                preview: {type: boolean}
                overwrite: {type: boolean}
      responses: &derived
        <<: *taken
        "410": *problem
    get:
      operationId: listCorrections
      summary: The corrections of the batch's upload, oldest first.
      parameters: [*id]
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [origin, items, mend, refusal, sensitive]
                properties:
                  origin: {type: string, format: uuid, description: The upload's own batch.}
                  items: {type: array, items: {$ref: "#/components/schemas/Batch"}}
                  mend: {type: [string, "null"], description: The batch whose issues are still to be corrected.}
                  refusal: {type: [string, "null"], description: Why no correction can begin now.}
                  sensitive: {type: boolean, description: Only the admin key may download the upload.}
        "401": *problem
        "404": *problem
        "503": *later

  /batches/{id}/resend:
    post:
      operationId: resendBatch
      summary: Upload the batch's stored bytes as a new batch, as after a preview.
      parameters: [*id, *repeat, *preview, *key]
      responses: *derived

  /batches/{id}/edits:
    get:
      operationId: listEdits
      summary: The edits of a correction that changed something, with their old values.
      parameters: [*id, *cursor, *limit]
      responses:
        "200":
          description: A page of edits.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items:
                    type: array
                    items:
                      allOf: [{$ref: "#/components/schemas/Edit"}]
                      properties:
                        line: {type: [integer, "null"]}
                        old: {type: [string, "null"]}
                        at: {type: string, format: date-time}
                  next: *next
        "400": *problem
        "401": *problem
        "404": *problem
        "503": *later

  /batches/{id}/changes:
    get:
      operationId: listChanges
      summary: The rows that a batch changed, or a preview would. Takes the admin key.
      parameters:
        - *id
        - {name: cursor, in: query, schema: {type: string, pattern: "^[0-9]{1,4}-[0-9]{1,18}$"}}
        - *limit
      responses:
        "200":
          description: A page of changes, of stores with history or of a preview's first 1,000.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [store, action, key, before, after]
                      properties:
                        store: {type: string}
                        action: {type: string}
                        key: {type: object}
                        before: {type: [object, "null"]}
                        after: {type: [object, "null"]}
                  next: *next
        "400": *problem
        "401": *problem
        "403": *problem
        "404": *problem
        "409": *problem
        "410": *problem
        "503": *later

  /batches/{id}/undo:
    post:
      operationId: undoBatch
      summary: Put every row back, in one transaction. Takes the admin key.
      parameters:
        - *id
        - name: preview
          in: query
          description: Does all of it and rolls that back, to give the counts or the refusal.
          schema: {type: boolean, default: false}
      responses:
        <<: *restarted
        "200":
          description: It is undone. Of a preview, `inserted` rows would be put back, and `deleted` taken out.
          content:
            application/json:
              schema:
                anyOf:
                  - {$ref: "#/components/schemas/Batch"}
                  - {type: object, required: [batchId, preview, counts, stores]}
        "400": *problem
        "202": {description: It is still being undone., headers: *location, content: *batch}
        "410": *problem

  /batches/{id}/upload:
    get:
      operationId: downloadUpload
      summary: The bytes as they were sent. Several files come as a zip.
      parameters: [*id]
      responses:
        "200":
          description: The upload. One with sensitive fields takes the admin key.
          content:
            application/octet-stream: *file
        "401": *problem
        "403": *problem
        "404": *problem
        "410": *problem
        "503": *later

  /batches/{id}/abandon:
    post:
      operationId: abandonBatch
      summary: Give up a failed, waiting or stalled batch. What it has written stays. Takes the admin key.
      parameters: [*id]
      responses:
        "200": {description: Its counts say what it has written., headers: *location, content: *batch}
        "202":
          description: It is abandoned, but one of its stores has not been reached yet.
          headers: *location
          content: *batch
        "401": *problem
        "403": *problem
        "404": *problem
        "409": *problem
        "503": *later

  /deployments:
    get:
      operationId: listDeployments
      summary: Every request to deploy, newest first. Takes the admin key.
      parameters:
        - *cursor
        - *limit
        - {name: package, in: query, schema: {type: string, pattern: "^[A-Za-z0-9._+-]*$"}}
      responses:
        "200":
          description: A page of deployments.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Deployment"}}
                  next: *next
        "400": *problem
        "401": *problem
        "403": *problem
        "503": *later
    post:
      operationId: deploy
      summary: Make an archive live. Takes the admin key.
      requestBody:
        required: true
        content:
          application/octet-stream: *file
      responses:
        "201":
          description: It is live.
          content: &deployment
            application/json: {schema: {$ref: "#/components/schemas/Deployment"}}
        "202": {description: It is still waiting or migrating., content: *deployment}
        "400": *problem
        "401": *problem
        "403": *problem
        "408": *problem
        "409": *problem
        "413": *problem
        "503": *later

  /packages:
    get:
      operationId: listPackages
      summary: Every live package, in brief. Takes the admin key.
      responses:
        "200":
          description: All of them, by name.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Package"}}
                  next: *next
        "401": *problem
        "403": *problem
        "503": *later

  /packages/{name}:
    get:
      operationId: getPackage
      summary: A live package, with its channels' pipelines and its stores' columns. Takes the admin key.
      parameters: [{name: name, in: path, required: true, schema: {type: string}, example: call-log}]
      responses:
        "200":
          description: The package.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Package"}}
        "401": *problem
        "403": *problem
        "404": *problem
        "503": *later

  /status:
    get:
      operationId: getStatus
      summary: Which servers, services and stores are down. It answers without the control database too.
      responses:
        "200":
          description: The fleet, and the stores of the channels that this key reaches.
          content:
            application/json: {schema: {$ref: "#/components/schemas/FleetStatus"}}
        "401": *problem
        "503": *later

  /overview:
    get:
      operationId: getOverview
      summary: What needs attention, and each channel's recent batches. Takes the admin key.
      responses:
        "200":
          description: The overview.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Overview"}}
        "401": *problem
        "403": *problem
        "503": *later

  /channels/{name}/webhooks/retry:
    post:
      operationId: retryWebhooks
      summary: Send a channel's failing webhooks again now. Takes the admin key.
      parameters: [{name: name, in: path, required: true, schema: {type: string}, example: cdr-upload}]
      responses:
        "202":
          description: How many are due now, with those that were given up in the last day.
          content:
            application/json:
              schema: {type: object, required: [count], properties: {count: {type: integer}}}
        "401": *problem
        "403": *problem
        "404": *problem
        "503": *later

  /health/live:
    get:
      operationId: getLiveness
      summary: Whether the process answers. Every service has it.
      security: []
      responses:
        "200":
          description: It does.
          content: &health
            application/json: {schema: {$ref: "#/components/schemas/Health"}}

  /health/ready:
    get:
      operationId: getReadiness
      summary: Whether it can work. A store that is down is listed, but leaves it ready.
      security: []
      responses:
        "200": {description: It can., content: *health}
        "503": {description: It cannot., content: *health}

  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics. Every service has them.
      security: []
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain: {schema: {type: string}}

components:
  securitySchemes:
    apiKey: {type: apiKey, in: header, name: X-Api-Key}

  responses:
    Problem:
      description: An RFC 9457 problem, or the same as a `field,value` table.
      content: &problemContent
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
        text/csv: *csv
    TryLater:
      description: Loadbay is busy, or a server that it needs is down.
      headers:
        Retry-After: {required: true, description: Seconds., schema: {type: integer}}
      content: *problemContent

  schemas:
    Status:
      type: string
      enum: [validating, loading, loaded, loaded-with-errors, previewed, rejected, failed,
             abandoned, undone]

    Receipt:
      type: object
      required: [batchId, rowsAccepted, status]
      properties:
        batchId: {type: string, format: uuid}
        rowsAccepted: {type: [integer, "null"], description: Null while validating.}
        status: {type: string, enum: [validating, loading]}

    Batch:
      type: object
      required: [batchId, channel, deploymentId, status, counts, documents, warnings]
      additionalProperties: false
      properties:
        batchId: {type: string, format: uuid}
        channel: {type: string}
        deploymentId: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        counts: &counts
          type: object
          required: [read, accepted, rejected, entries, written, superseded, deadLettered,
                     inserted, updated, unchanged, deleted, removed]
          additionalProperties: {type: integer}
        stores: &stores
          type: object
          description: The counts of entries, for each store.
          additionalProperties: {type: object, additionalProperties: {type: integer}}
        deliveries:
          type: array
          description: Its webhooks, oldest first. Only `GET /batches/{id}` has them.
          items: &delivery
            type: object
            required: [id, type, receiver, status, attempts]
            properties:
              id: {type: string, format: uuid, description: Its `webhook-id`.}
              type: {type: string}
              channel: {type: string}
              batchId: {type: [string, "null"], format: uuid}
              receiver: {type: string, description: The receiver's `url-ref`.}
              status: {type: string, enum: [pending, delivered, failed]}
              attempts: {type: integer}
              error: {type: [string, "null"], description: Why the last attempt failed.}
              createdAt: {type: string, format: date-time}
              nextAttemptAt: {type: [string, "null"], format: date-time}
              finishedAt: {type: [string, "null"], format: date-time}
        waitingFor: {type: [string, "null"], format: uuid, description: The batch that must end first.}
        documents:
          type: array
          items:
            type: object
            required: [name, source, status, read, accepted, rejected]
            properties:
              name: {type: string}
              source: {type: [string, "null"]}
              status: {type: string, enum: [accepted, accepted-with-errors, rejected]}
              read: {type: integer}
              accepted: {type: integer}
              rejected: {type: integer}
        warnings: {type: array, items: {type: string}}
        issueCount: {type: integer}
        deadLetterCount: {type: integer}
        error: {type: [string, "null"], description: Why it failed.}
        generation: {type: integer, description: How often it has been replayed.}
        generations:
          type: array
          description: The result of its first run, and of each replay.
          items:
            type: object
            required: [generation, deploymentId, status, counts]
            properties:
              generation: {type: integer}
              deploymentId: {type: string}
              status: {$ref: "#/components/schemas/Status"}
              counts: *counts
              stores: *stores
              issueCount: {type: integer}
              deadLetterCount: {type: integer}
              error: {type: [string, "null"]}
              finishedAt: {type: [string, "null"], format: date-time}
        repeatOf:
          type: [string, "null"]
          format: uuid
          description: The accepted batch of its channel that has the same bytes.
        files: {type: array, items: {type: string}}
        preview: {type: boolean}
        corrects: {type: [string, "null"], format: uuid}
        correctedBy: {type: [string, "null"], format: uuid, description: Its latest loaded correction.}
        undoRefusal: {type: [string, "null"], description: "Why its last undo was refused. Only in `GET /batches/{id}`, to the admin key."}
        open:
          type: [object, "null"]
          description: What is still to be mended of its upload. Only `GET /batches` and `GET /batches/{id}` have it.
          required: [batchId, deadLetters, issues]
          properties:
            batchId: {type: string, format: uuid, description: "Itself, or the correction that has left out least."}
            deadLetters: {type: integer}
            issues: {type: integer}
        timeline:
          type: array
          description: Its steps, oldest first. Only `GET /batches/{id}` has them.
          items:
            type: object
            required: [step, generation, at]
            properties:
              step:
                anyOf:
                  - {$ref: "#/components/schemas/Status"}
                  - {type: string, enum: [receiving, waiting, resumed, stalled, sending, undoing]}
              generation: {type: integer}
              at: {type: string, format: date-time}
              waitingFor: {type: [string, "null"], format: uuid}
              error: {type: [string, "null"]}
        actions:
          type: array
          description: What can be asked for, the likeliest to help first. This and the next two are for the admin key, and not in lists.
          items: {type: string, enum: [retry, replay, undo, abandon]}
        liveDeploymentId: {type: [string, "null"], description: The one that a replay would run.}
        history: {type: boolean, description: Whether a store keeps its changes.}
        uploadKept: {type: boolean, description: Whether it can be replayed.}
        bytes: {type: [integer, "null"]}
        sha256: {type: [string, "null"], description: Of its files' bytes as sent.}
        expired: {type: boolean, description: Whether it is past retention.}
        createdAt: {type: string, format: date-time}
        finishedAt: {type: [string, "null"], format: date-time}

    Edit:
      type: object
      properties:
        document: {type: [string, integer], description: "Its name, or its place from 0.", default: 0}
        row: {type: [integer, "null"], minimum: 0, description: As issues count it.}
        field: {type: [string, "null"]}
        value: {type: [string, integer, boolean, "null"], description: The cell's new text.}
        drop: {type: boolean}
        occurrence: {type: integer, minimum: 0, description: Of the group of a `$doc` field.}
        where:
          type: [object, "null"]
          description: In place of `row`, each record that the batch's `rows` has under this filter.
          additionalProperties: false
          properties:
            cause: &text {type: [string, "null"]}
            source: *text
            field: *text
            search: *text
        replace: {type: [string, "null"], description: "In place of `row`, each record with an issue whose cell has this text."}

    Cause:
      type: object
      required: [cause, source, field, code, advice, issueCount, rowCount, values, examples]
      properties:
        cause: {type: string, description: Names it in a filter.}
        source: *text
        field: *text
        code: {type: string}
        advice: {type: string}
        issueCount: {type: integer}
        rowCount: {type: integer, description: It is 0 for a cause of whole files.}
        values:
          type: array
          description: The 20 commonest, without any that is masked or cut short.
          items: {type: object, properties: {value: {type: string}, count: {type: integer}}}
        examples: &advised
          type: array
          items:
            type: object
            required: [cause, document, line, field, value, code, message, advice, reason]
            properties:
              advice: {type: string, description: What to change in the file.}
              reason: {type: [string, "null"], description: What the message adds for a sender.}

    Row:
      type: object
      required: [document, row, line, cells, shortened, issues]
      properties:
        document: {type: integer, description: Its place in the batch.}
        row: {type: integer}
        line: {type: [integer, "null"]}
        cells: {type: object, description: Empty where the text is not kept., additionalProperties: *text}
        shortened: &texts {type: array, items: {type: string}}
        issues: *advised

    Column:
      type: object
      required: [name, heading, aliases, type, form, notation, required, default, choices, rules, sensitive]
      properties:
        name: {type: string, description: The field.}
        heading: {type: string}
        aliases: *texts
        type: {type: string, enum: [string, int, decimal, float, bool, date, date_time]}
        form: {type: string, examples: [a whole number]}
        notation: {type: [string, "null"], examples: ["31.01.2026"]}
        required: {type: boolean}
        default: *text
        choices: *texts
        rules: *texts
        sensitive: {type: boolean}
        position: {type: [object, "null"], description: Its `start` and `width` in a fixed-width file.}

    Expectations:
      allOf: [{$ref: "#/components/schemas/Channel"}]
      required: [sources, removesRows, encrypted, due, maxBytes]
      properties:
        removesRows: {type: boolean, description: Rows that a file leaves out are removed.}
        encrypted: {type: boolean}
        due: {type: [string, "null"], format: date-time, description: The next deadline.}
        maxBytes: {type: integer}
        sources:
          type: array
          items:
            type: object
            required: [name, optional, fileNames, formats, encoding, table, templates, rejects, columns, envelope, rules, controls]
            properties:
              name: {type: string}
              optional: {type: boolean}
              fileNames: *texts
              formats: {type: array, items: {type: object, properties: {name: {type: string}, suffixes: *texts}}}
              encoding: *text
              table:
                type: [object, "null"]
                description: The `header`, `delimiter`, `skipFirst`, `skipLast`, `sheet` and `order` of a plain table.
              templates: *texts
              rejects: {type: string, enum: [record, document, batch], description: What one bad record takes with it.}
              columns: *columns
              envelope: *columns
              rules: *texts
              controls: *texts

    Issue:
      type: object
      required: [document, row, line, field, path, value, code, message]
      properties:
        document: {type: string}
        row: {type: [integer, "null"], description: Counts records from 0.}
        line: {type: [integer, "null"], description: Counts lines from 1.}
        field: {type: [string, "null"]}
        path: {type: [string, "null"], examples: ["value[1].msisdn"]}
        value: {type: [string, "null"]}
        code: {type: string}
        message: {type: string}

    Problem:
      type: object
      required: [type, title, status, detail, issueCount, issues]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        issueCount: {type: integer}
        issues: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Issue"}}
        issuesUrl: {type: string}
        batchId: {type: string, format: uuid}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}

    Finding:
      type: object
      required: [code, file, line, message, text]
      properties:
        code: {type: string}
        file: {type: string}
        line: {type: integer}
        message: {type: string}
        text: {type: string, description: As `loadbay lint` prints it.}

    Channel:
      type: object
      required: [name, package, deploymentId, transport, formats]
      properties:
        name: {type: string}
        package: {type: string}
        deploymentId: {type: string}
        transport: {type: string, enum: [http, file, sftp, s3, kafka]}
        formats: {type: array, items: {type: string}}

    Deployment:
      type: object
      required: [deploymentId, package, version, state, channels, requestedAt, findings]
      properties:
        number: {type: integer, description: Counts the requests to deploy.}
        deploymentId: {type: [string, "null"], description: Null where it was refused before it was saved.}
        package: {type: [string, "null"], description: Null where a refused archive does not say.}
        version: {type: [string, "null"]}
        file: {type: [string, "null"], description: Its name in the watched folder.}
        state: {type: string, enum: [pending, active, replaced, refused]}
        channels: {type: array, items: {type: string}}
        requestedAt: {type: string, format: date-time}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}

    Package:
      type: object
      required: [name, version, deploymentId, requestedAt, problem, channels, stores]
      properties:
        name: {type: string}
        version: {type: string}
        deploymentId: {type: string}
        requestedAt: {type: string, format: date-time}
        problem: {type: [string, "null"], description: Why it cannot be opened.}
        channels:
          type: array
          items:
            type: object
            required: [name, transport]
            properties:
              name: {type: string}
              transport: {type: string}
              location: {type: [string, "null"], description: "Its folder, server, bucket or topic."}
              encrypted: {type: boolean}
              expect: {type: [object, "null"], properties: {by: {type: string}, timezone: {type: string}}}
              receivers: {type: array, items: {type: string}, description: Each one's `url-ref`.}
              rejects: {type: string, enum: [record, document, batch], description: What a bad record takes with it.}
              pipeline:
                type: object
                required: [name, file, nodes]
                properties:
                  name: {type: string}
                  file: {type: string}
                  nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        stores:
          type: array
          items:
            type: object
            required: [name, table]
            properties:
              name: {type: string}
              table: {type: string}
              database: {type: [string, "null"], description: "Its `url-ref`, or null for the control database."}
              history: {type: boolean}
              columns:
                type: array
                items:
                  type: object
                  required: [name, type, key, optional, sensitive]
                  properties:
                    name: {type: string}
                    type: {type: string}
                    key: {type: boolean}
                    optional: {type: boolean}
                    sensitive: {type: boolean}

    Node:
      type: object
      required: [name, type, inputs]
      properties:
        name: {type: string}
        type: {type: string, enum: [source, transform, aggregate, route, merge, combine, lookup, sink, send]}
        inputs:
          type: array
          items:
            type: object
            required: [node, part]
            properties:
              node: {type: string}
              part: {type: [string, "null"], description: A route's branch or a source's group.}
        formats: {type: array, items: {type: string}}
        store: {type: string}
        table: {type: string}
        mode: {type: string}
        topic: {type: string}

    FleetStatus:
      type: object
      required: [servers, services, stores]
      properties:
        servers:
          type: array
          items:
            type: object
            required: [name, status]
            properties:
              name: {type: string, enum: [database, kafka]}
              status: &known {type: string, enum: [UP, DOWN, UNKNOWN]}
        services:
          type: array
          items:
            type: object
            required: [name, status, replicas, withoutKafka]
            properties:
              name: {type: string, enum: [intake, decode, orchestrator, loader]}
              status: *known
              replicas: {type: integer, description: Those that have reported in the last ten seconds.}
              withoutKafka: {type: integer, description: Those of them that cannot reach Kafka.}
        stores:
          type: array
          items:
            type: object
            required: [name, status, channels, problem]
            properties:
              name: {type: string}
              status: *known
              channels: {type: array, items: {type: string}}
              problem: {type: [string, "null"], description: Only to the admin key.}

    Overview:
      type: object
      required: [heldUp, heldUpCount, late, deadLetters, pickups, webhooks, refused, channels]
      properties:
        heldUp:
          type: array
          description: Up to 20 batches that have failed, have stalled, or have kept others waiting for a minute.
          items:
            type: object
            required: [batch, waiting]
            properties:
              batch: {$ref: "#/components/schemas/Batch"}
              waiting: {type: integer, description: How many wait for it.}
        heldUpCount: {type: integer}
        late:
          type: array
          items:
            type: object
            required: [channel, deadline, since]
            properties:
              channel: {type: string}
              deadline: {type: string, format: date-time}
              since: {type: string, format: date-time}
        deadLetters:
          type: array
          description: For each channel, the open batches that are partly stored.
          items:
            type: object
            required: [channel, batches, deadLetters]
            properties: {channel: {type: string}, batches: {type: integer}, deadLetters: {type: integer}}
        pickups:
          type: array
          items:
            type: object
            required: [channel, problem, since, file]
            properties:
              channel: {type: string}
              problem: {type: string}
              since: {type: string, format: date-time}
              file: {type: [string, "null"], description: Null where the whole place cannot be reached.}
        webhooks:
          type: array
          description: For each channel and receiver, the newest failing delivery, and how many fail.
          items: {allOf: [*delivery], required: [count], properties: {count: {type: integer}}}
        refused:
          type: array
          description: Refusals of the last seven days that no other request has followed.
          items: {$ref: "#/components/schemas/Deployment"}
        channels:
          type: array
          items:
            type: object
            required: [name, package, deploymentId, transport, problem, idleSeconds, quiet, recent]
            properties:
              name: {type: string}
              package: {type: string}
              deploymentId: {type: string}
              transport: {type: [string, "null"]}
              problem: {type: [string, "null"], description: "A key that does not resolve, or a deployment that cannot be opened."}
              idleSeconds: {type: integer, description: Since its last accepted batch.}
              quiet: {type: boolean, description: Whether that is past its `quiet-after-seconds`.}
              recent:
                type: array
                description: Its last 30 batches, oldest first, without previews.
                items:
                  type: object
                  required: [batchId, status, read, rejected, createdAt]
                  properties:
                    batchId: {type: string, format: uuid}
                    status: {$ref: "#/components/schemas/Status"}
                    read: {type: integer}
                    rejected: {type: integer}
                    createdAt: {type: string, format: date-time}

    Health:
      type: object
      required: [status]
      properties:
        status: &upOrDown {type: string, enum: [UP, DOWN]}
        checks:
          type: array
          items:
            type: object
            required: [name, status]
            properties: {name: {type: string}, status: *upOrDown}
