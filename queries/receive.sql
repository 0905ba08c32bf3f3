-- Leases the first visible message of the queue, unless it has expired or is used
-- up. Stepping over such a message would cost every later receive the same scan,
-- so the caller clears it away instead.
-- name: MessageClaimHead :one
UPDATE messages_v2
SET token = randomblob(16),
    receive_count = receive_count + 1,
    ready_at = visible_at,
    received_at = CAST(sqlc.arg(now) AS INTEGER),
    first_received_at = coalesce(first_received_at, CAST(sqlc.arg(now) AS INTEGER)),
    visible_at = CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(CAST(sqlc.narg(lease_seconds) AS INTEGER), (
        SELECT q.lease_seconds FROM queues_v2 AS q WHERE q.storage_id = messages_v2.storage_id)),
    verdict = (
        SELECT 'max-receives' FROM queues_v2 AS q
        WHERE q.storage_id = messages_v2.storage_id AND q.max_receives > 0 AND q.max_receives <= messages_v2.receive_count + 1)
WHERE id = (
    SELECT CASE WHEN h.expires_at > CAST(sqlc.arg(now) AS INTEGER) AND h.used_up = 0 THEN h.id END
    FROM heads_v2 AS h
    WHERE h.account = sqlc.arg(account) AND h.queue = sqlc.arg(queue) AND h.visible_at <= CAST(sqlc.arg(now) AS INTEGER)
    LIMIT 1)
RETURNING *;

-- The same for the first `count` messages: all of them, or none if one is dead or
-- they are larger than max_bytes together. Here and elsewhere LIMIT is cast so
-- that SQLite does not plan the statement again for each value.
-- name: MessagesClaimHead :many
UPDATE messages_v2
SET token = randomblob(16),
    receive_count = receive_count + 1,
    ready_at = visible_at,
    received_at = CAST(sqlc.arg(now) AS INTEGER),
    first_received_at = coalesce(first_received_at, CAST(sqlc.arg(now) AS INTEGER)),
    visible_at = CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(CAST(sqlc.narg(lease_seconds) AS INTEGER), (
        SELECT q.lease_seconds FROM queues_v2 AS q WHERE q.storage_id = messages_v2.storage_id)),
    verdict = (
        SELECT 'max-receives' FROM queues_v2 AS q
        WHERE q.storage_id = messages_v2.storage_id AND q.max_receives > 0 AND q.max_receives <= messages_v2.receive_count + 1)
WHERE id IN (
    SELECT h.id FROM heads_v2 AS h
    WHERE h.account = sqlc.arg(account) AND h.queue = sqlc.arg(queue) AND h.visible_at <= CAST(sqlc.arg(now) AS INTEGER)
    LIMIT CAST(sqlc.arg(count) AS INTEGER))
  AND (
    SELECT min(head.expires_at) > CAST(sqlc.arg(now) AS INTEGER) AND max(head.used_up) = 0
           AND sum(head.bytes) <= CAST(sqlc.arg(max_bytes) AS INTEGER)
    FROM (
        SELECT h.expires_at, h.used_up, h.bytes FROM heads_v2 AS h
        WHERE h.account = sqlc.arg(account) AND h.queue = sqlc.arg(queue) AND h.visible_at <= CAST(sqlc.arg(now) AS INTEGER)
        LIMIT CAST(sqlc.arg(count) AS INTEGER)) AS head)
RETURNING *;

-- Leases messages that the caller has chosen, a JSON list of [id, token]: all of
-- them, or none if any has changed since the caller read it.
-- name: MessagesClaimIfUnchanged :many
UPDATE messages_v2
SET token = randomblob(16),
    receive_count = receive_count + 1,
    ready_at = visible_at,
    received_at = CAST(sqlc.arg(now) AS INTEGER),
    first_received_at = coalesce(first_received_at, CAST(sqlc.arg(now) AS INTEGER)),
    visible_at = CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(CAST(sqlc.narg(lease_seconds) AS INTEGER), (
        SELECT q.lease_seconds FROM queues_v2 AS q WHERE q.storage_id = messages_v2.storage_id)),
    verdict = (
        SELECT 'max-receives' FROM queues_v2 AS q
        WHERE q.storage_id = messages_v2.storage_id AND q.max_receives > 0 AND q.max_receives <= messages_v2.receive_count + 1)
WHERE id IN (SELECT r.value ->> 0 FROM json_each(CAST(sqlc.arg(chosen) AS TEXT)) AS r)
  AND json_array_length(CAST(sqlc.arg(chosen) AS TEXT)) = (
    SELECT count(*)
    FROM json_each(CAST(sqlc.arg(chosen) AS TEXT)) AS r
    CROSS JOIN messages_v2 AS m
    WHERE m.id = r.value ->> 0 AND m.token = unhex(r.value ->> 1)
      AND m.visible_at <= CAST(sqlc.arg(now) AS INTEGER) AND m.expires_at > CAST(sqlc.arg(now) AS INTEGER)
      AND m.storage_id = (
          SELECT q.storage_id FROM queues_v2 AS q WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)))
RETURNING *;

-- Repeats a receive whose reply was lost. held is a JSON list of [id, token,
-- visible_at]. Every lease starts again, or none does if any has changed or lapsed.
-- name: MessagesRestartLeasesIfUnchanged :many
UPDATE messages_v2
SET visible_at = CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(CAST(sqlc.narg(lease_seconds) AS INTEGER), (
        SELECT q.lease_seconds FROM queues_v2 AS q WHERE q.storage_id = messages_v2.storage_id))
WHERE id IN (SELECT r.value ->> 0 FROM json_each(CAST(sqlc.arg(held) AS TEXT)) AS r)
  AND json_array_length(CAST(sqlc.arg(held) AS TEXT)) = (
    SELECT count(*)
    FROM json_each(CAST(sqlc.arg(held) AS TEXT)) AS r
    CROSS JOIN messages_v2 AS m
    WHERE m.id = r.value ->> 0 AND m.token = unhex(r.value ->> 1) AND m.visible_at = r.value ->> 2
      AND m.visible_at > CAST(sqlc.arg(now) AS INTEGER) AND m.expires_at > CAST(sqlc.arg(now) AS INTEGER)
      AND m.storage_id = (
          SELECT q.storage_id FROM queues_v2 AS q WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)))
RETURNING *;

-- What a receive would find, without the bodies: a row for each of the first
-- `count` visible messages, one row of NULLs if there is none, and no row if the
-- queue is missing. If any message waits in a group, frees_at is the queue's next
-- expiry, which may free it. Both times are 0 if there is none. long_run tells
-- whether more than `batch` of the queue's messages have expired.
-- name: QueueGetHead :many
SELECT q.storage_id, q.wait_seconds, q.max_receives, q.dead_letter_queue,
       CAST(coalesce((SELECT d.due_at FROM due_times_v2 AS d WHERE d.storage_id = q.storage_id), 0) AS INTEGER) AS due_at,
       CAST(CASE WHEN EXISTS (SELECT 1 FROM messages_v2 AS w WHERE w.storage_id = q.storage_id AND w.waiting = 1)
                 THEN (SELECT min(e.expires_at) FROM messages_v2 AS e WHERE e.storage_id = q.storage_id)
                 ELSE 0 END AS INTEGER) AS frees_at,
       CAST(EXISTS (
           SELECT 1 FROM messages_v2 AS x WHERE x.storage_id = q.storage_id AND x.expires_at <= CAST(sqlc.arg(now) AS INTEGER)
           LIMIT 1 OFFSET CAST(sqlc.arg(batch) AS INTEGER)) AS INTEGER) AS long_run,
       m.id, m.token, m.priority, m.visible_at, m.expires_at, m.receive_count, m.verdict, m.group_id, m.sequence,
       CAST(coalesce(m.payload_bytes, length(m.properties) + length(m.body), 0) AS INTEGER) AS bytes
FROM queues_v2 AS q
LEFT JOIN messages_v2 AS m ON m.id IN (
    SELECT h.id FROM heads_v2 AS h
    WHERE h.account = sqlc.arg(account) AND h.queue = sqlc.arg(queue) AND h.visible_at <= CAST(sqlc.arg(now) AS INTEGER)
    LIMIT CAST(sqlc.arg(count) AS INTEGER))
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue);

-- The first `count` visible messages, in no order, dead ones included.
-- name: MessagesPeek :many
SELECT sqlc.embed(m), q.max_receives
FROM queues_v2 AS q
CROSS JOIN messages_v2 AS m
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue) AND m.id IN (
    SELECT h.id FROM heads_v2 AS h
    WHERE h.account = sqlc.arg(account) AND h.queue = sqlc.arg(queue) AND h.visible_at <= CAST(sqlc.arg(now) AS INTEGER)
    LIMIT CAST(sqlc.arg(count) AS INTEGER));

-- The first `count` messages of each group in groups, a JSON list, in no order.
-- name: MessagesListGroupRuns :many
SELECT m.id, m.token, m.waiting, m.priority, m.visible_at, m.expires_at, m.receive_count, m.verdict, m.group_id, m.sequence,
       CAST(coalesce(m.payload_bytes, length(m.properties) + length(m.body)) AS INTEGER) AS bytes
FROM json_each(CAST(sqlc.arg(group_ids) AS TEXT)) AS g
CROSS JOIN messages_v2 AS m
WHERE m.id IN (
    SELECT f.id FROM messages_v2 AS f
    WHERE f.storage_id = sqlc.arg(storage_id) AND f.group_id = g.value
    ORDER BY f.sequence LIMIT CAST(sqlc.arg(count) AS INTEGER));
