openapi: 3.0.3
info:
  title: dibsq JSON API
  version: "1"
  description: >-
    The same queues that the Azure and MNS dialects serve. Durations are whole seconds.
    A request may hold no field or parameter that is not listed here; later releases may add fields to replies.
servers:
  - url: /_dibsq/v1
security:
  - key: []
paths:
  /queues:
    get:
      operationId: ListQueues
      summary: List queues in order of name, with their settings and counts
      parameters:
        - { name: prefix, in: query, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 1000 } }
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of queues
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [queues]
                properties:
                  queues: { type: array, items: { $ref: "#/components/schemas/Queue" } }
                  cursor: { $ref: "#/components/schemas/Cursor" }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}:
    parameters:
      - $ref: "#/components/parameters/queue"
    put:
      operationId: CreateQueue
      summary: Create a queue
      requestBody: { $ref: "#/components/requestBodies/Settings" }
      responses:
        "201": { description: Created }
        "204": { description: "It exists, and has the settings that were sent" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: GetQueue
      summary: Get a queue's settings and counts
      responses:
        "200":
          description: The queue
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Queue" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: SetQueue
      summary: Change the settings that are sent. Messages keep the times that they have
      requestBody: { $ref: "#/components/requestBodies/Settings" }
      responses:
        "204": { description: Changed }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: DeleteQueue
      summary: Delete a queue and its messages
      responses:
        "204": { description: Deleted }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/messages:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: Send
      summary: Send a message
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Draft" }
      responses:
        "201":
          description: Stored
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Sent" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: Browse
      summary: Page through all messages in delivery order, hidden ones too. It changes nothing and shows no receipt
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 25 } }
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, which may be short or empty and still have a cursor
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Messages" }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/batch:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: SendBatch
      summary: Send several messages, whose bodies add up to 256 KiB at most
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [messages]
              properties:
                messages: { type: array, minItems: 1, maxItems: 32, items: { $ref: "#/components/schemas/Draft" } }
      responses:
        "200":
          description: A result for each message, in order. Some may be stored and others refused
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      minProperties: 1
                      maxProperties: 1
                      properties:
                        sent: { $ref: "#/components/schemas/Sent" }
                        problem: { $ref: "#/components/schemas/Problem" }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/receive:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: Receive
      summary: Lease messages, waiting for the first if there is none
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                count: { type: integer, minimum: 1, maximum: 32, default: 1 }
                lease_seconds: { type: integer, minimum: 1, maximum: 604800, description: "By default the queue's" }
                wait_seconds: { type: integer, minimum: 0, maximum: 30, description: "By default the queue's" }
      responses:
        "200":
          description: The messages with their receipts, or an empty list
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Messages" }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/extend:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: Extend
      summary: Swap a receipt for a new one, and hide its message for a time counted from now
      parameters:
        - name: Idempotency-Key
          in: header
          description: A repeat with the same key and arguments gets the same new receipt and time
          schema: { type: string }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [receipt, lease_seconds]
              properties:
                receipt: { type: string }
                lease_seconds: { type: integer, minimum: 0, maximum: 604800, description: 0 releases the message }
                body: { type: string, description: Replaces the message's body }
      responses:
        "200":
          description: The new lease. The old receipt no longer works
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [receipt, visible_at]
                properties:
                  receipt: { type: string }
                  visible_at: { type: string, format: date-time }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/delete:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: Delete
      summary: Delete the message of a receipt
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [receipt]
              properties:
                receipt: { type: string }
      responses:
        "204": { description: Deleted }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/purge:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: Purge
      summary: Remove every message, hidden ones too
      responses:
        "204": { description: Purged }
        default: { $ref: "#/components/responses/Problem" }
  /queues/{queue}/redrive:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: Redrive
      summary: Move up to 100 messages of this dead-letter queue back to where they came from
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                to: { type: string, description: "A queue that takes every message, whatever its origin" }
                cursor: { $ref: "#/components/schemas/Cursor" }
      responses:
        "200":
          description: What became of the page. Call again with the cursor until there is none
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [moved, skipped]
                properties:
                  moved: { type: integer }
                  skipped:
                    {
                      type: integer,
                      description: "Hidden, arrived after the first call, or with no queue to go back to",
                    }
                  cursor: { $ref: "#/components/schemas/Cursor" }
        default: { $ref: "#/components/responses/Problem" }
  /testing/advance:
    post:
      operationId: AdvanceClock
      summary: Move the clock of leases, delays, expiry and deduplication forward. Only under `dibsq serve --testing`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [seconds]
              properties:
                seconds: { type: integer, minimum: 0, maximum: 315360000 }
      responses:
        "200":
          description: The server's new time
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [now]
                properties:
                  now: { type: string, format: date-time }
        default: { $ref: "#/components/responses/Problem" }
  /testing/reset:
    post:
      operationId: Reset
      summary: Return the server to its state at start-up. Only under `dibsq serve --testing`
      responses:
        "204": { description: Reset }
        default: { $ref: "#/components/responses/Problem" }
components:
  securitySchemes:
    key:
      type: http
      scheme: basic
      description: An account's name and key, or `account.user` and that user's secret
  parameters:
    queue:
      name: queue
      in: path
      required: true
      schema: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9-]*$", maxLength: 120 }
    cursor:
      name: cursor
      in: query
      schema: { $ref: "#/components/schemas/Cursor" }
  requestBodies:
    Settings:
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Settings" }
  responses:
    Problem:
      description: A 4xx changed nothing. After a 5xx the outcome is unknown
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }
  schemas:
    Cursor:
      type: string
      description: Opaque. A reply has one only when there is more to come
    Settings:
      type: object
      additionalProperties: false
      properties:
        lease_seconds: { type: integer, minimum: 1, maximum: 43200, description: 30 in a new queue }
        delay_seconds: { type: integer, minimum: 0, maximum: 604800, description: 0 in a new queue }
        retention_seconds: { type: integer, minimum: 60, maximum: 604800, description: 604800 in a new queue }
        wait_seconds: { type: integer, minimum: 0, maximum: 30, description: 0 in a new queue }
        max_message_bytes: { type: integer, minimum: 1024, maximum: 65536, description: 65536 in a new queue }
        max_receives:
          {
            type: integer,
            minimum: 0,
            maximum: 1000,
            description: "Deliveries before a message is dead-lettered; 0, for never, in a new queue",
          }
        dead_letter_queue: { type: string, description: "By default {queue}-poison" }
    Queue:
      type: object
      additionalProperties: false
      required: [name, created_at, settings, counts]
      properties:
        name: { type: string }
        created_at: { type: string, format: date-time }
        settings: { $ref: "#/components/schemas/Settings" }
        counts:
          type: object
          additionalProperties: false
          required: [ready, leased, delayed, oldest_age_seconds]
          properties:
            ready: { type: integer }
            leased: { type: integer }
            delayed: { type: integer }
            waiting: { type: integer }
            oldest_age_seconds: { type: integer, description: Since the oldest message in any state was sent }
    Draft:
      type: object
      additionalProperties: false
      required: [body]
      properties:
        body: { type: string, description: Text that XML 1.0 can carry }
        delay_seconds:
          {
            type: integer,
            minimum: 0,
            maximum: 604800,
            description: "By default the queue's. It must be less than the time to live",
          }
        ttl_seconds:
          { type: integer, minimum: -1, description: "1 or more, or -1 for never. By default the queue's retention" }
        priority: { type: integer, minimum: 1, maximum: 16, default: 8, description: 1 is the most urgent }
    Sent:
      type: object
      additionalProperties: false
      required: [id, receipt, visible_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        receipt: { type: string }
        visible_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
    Messages:
      type: object
      additionalProperties: false
      required: [messages]
      properties:
        messages: { type: array, items: { $ref: "#/components/schemas/Message" } }
        cursor: { $ref: "#/components/schemas/Cursor" }
    Message:
      type: object
      additionalProperties: false
      required: [id, body, state, priority, receive_count, sent_at, visible_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        body: { type: string }
        state: { type: string, enum: [ready, leased, delayed] }
        priority: { type: integer }
        receive_count: { type: integer }
        sent_at: { type: string, format: date-time }
        visible_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        origin: { type: string, description: The queue that a dead letter came from }
        receipt: { type: string, description: Only in the reply to a receive }
        properties:
          type: array
          description: Those that an MNS client sent
          items:
            type: object
            additionalProperties: false
            required: [name, value, type]
            properties:
              name: { type: string }
              value: { type: string }
              type: { type: string }
              system: { type: boolean }
    Problem:
      type: object
      additionalProperties: false
      required: [title, status, code, detail]
      properties:
        title: { type: string }
        status: { type: integer }
        code:
          type: string
          enum:
            [
              invalid,
              unauthorized,
              forbidden,
              no-route,
              no-queue,
              receipt-refused,
              queue-exists,
              too-large,
              internal,
              busy,
              store-full,
              upgrading,
              newer-format,
            ]
        detail: { type: string }
        reason: { type: string, enum: [superseded, redelivered, gone], description: Why a receipt was refused }
