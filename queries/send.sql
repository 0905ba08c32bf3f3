-- No blob is cast, because tursodb replaces the bytes that are not UTF-8 in a CAST to
-- BLOB. ifnull stands in its place, since sqlc cannot type a bare parameter there.
--
-- The first two statements admit a draft by the same conditions, and refusalBy in
-- package queue explains a miss by them. Change all three together.

-- Stores a message, with the queue's settings for what it leaves out. No row
-- means that the queue is missing, does not admit it, or remembers its dedup_key.
-- name: MessageInsert :one
INSERT INTO messages_v2 (
    uuid, storage_id, priority, visible_at, expires_at, sent_at, token, group_id, waiting, sequence, dedup_key, properties, body)
SELECT sqlc.arg(uuid), q.storage_id, sqlc.arg(priority),
       CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(CAST(sqlc.narg(delay) AS INTEGER), q.delay_seconds),
       min(CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(CAST(sqlc.narg(ttl) AS INTEGER), q.retention_seconds), 253402300799000),
       CAST(sqlc.arg(now) AS INTEGER), sqlc.arg(token),
       CAST(sqlc.narg(group_id) AS TEXT), CAST(sqlc.narg(group_id) AS TEXT) IS NOT NULL,
       CASE WHEN CAST(sqlc.narg(group_id) AS TEXT) IS NOT NULL THEN (SELECT c.last_sequence + 1 FROM counters_v2 AS c WHERE c.id = 1) END,
       CAST(sqlc.narg(dedup_key) AS TEXT),
       ifnull(sqlc.narg(properties), zeroblob(0)), ifnull(sqlc.narg(body), zeroblob(0))
FROM queues_v2 AS q
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
  AND q.max_message_bytes >= sqlc.arg(size)
  AND (CAST(sqlc.arg(may_expire_hidden) AS INTEGER) = 1
       OR coalesce(CAST(sqlc.narg(delay) AS INTEGER), q.delay_seconds) < coalesce(CAST(sqlc.narg(ttl) AS INTEGER), q.retention_seconds))
  AND (CAST(sqlc.narg(dedup_key) AS TEXT) IS NULL OR NOT EXISTS (
      SELECT 1 FROM memos_v2 AS d
      WHERE d.storage_id = q.storage_id AND d.name = CAST(sqlc.narg(dedup_key) AS TEXT) AND d.expires_at > CAST(sqlc.arg(now) AS INTEGER)))
RETURNING id, uuid, visible_at, expires_at, token, sequence;

-- The same for `count` drafts, in which no dedup_key stands twice. Reading JSON is
-- most of the cost of a batch, so a plain draft has only a number in starts and one
-- in body_sizes. From its start, content holds 16 bytes of uuid, its properties and
-- its body. Whatever else a draft has is an object at its place in extras. The LIMIT
-- keeps SQLite from flattening the subquery, and so from reading each value again at every use.
-- name: MessagesInsert :many
INSERT INTO messages_v2 (
    uuid, storage_id, priority, visible_at, expires_at, sent_at, token, group_id, waiting, sequence, dedup_key, properties, body)
SELECT substr(ifnull(sqlc.arg(content), zeroblob(0)), d.start, 16), q.storage_id,
       coalesce(d.extra ->> 'priority', CAST(sqlc.arg(default_priority) AS INTEGER)),
       CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(d.extra ->> 'delay', q.delay_seconds),
       min(CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(d.extra ->> 'ttl', q.retention_seconds), 253402300799000),
       CAST(sqlc.arg(now) AS INTEGER), randomblob(16),
       d.extra ->> 'group', d.extra ->> 'group' IS NOT NULL,
       CASE WHEN d.extra ->> 'group' IS NOT NULL THEN (SELECT c.last_sequence + 1 FROM counters_v2 AS c WHERE c.id = 1) + d.place END,
       d.extra ->> 'dedup_key',
       substr(ifnull(sqlc.arg(content), zeroblob(0)), d.start + 16, coalesce(d.extra ->> 'properties_bytes', 0)),
       substr(ifnull(sqlc.arg(content), zeroblob(0)), d.start + 16 + coalesce(d.extra ->> 'properties_bytes', 0), d.body_bytes)
FROM (
    SELECT s.key AS place, s.value AS start,
           CAST(sqlc.arg(body_sizes) AS TEXT) ->> s.key AS body_bytes,
           CAST(sqlc.arg(extras) AS TEXT) ->> s.key AS extra
    FROM json_each(CAST(sqlc.arg(starts) AS TEXT)) AS s
    LIMIT CAST(sqlc.arg(count) AS INTEGER)) AS d
CROSS JOIN queues_v2 AS q
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
  AND coalesce(d.extra ->> 'size', d.body_bytes) <= q.max_message_bytes
  AND (CAST(sqlc.arg(may_expire_hidden) AS INTEGER) = 1
       OR coalesce(d.extra ->> 'delay', q.delay_seconds) < coalesce(d.extra ->> 'ttl', q.retention_seconds))
  AND (d.extra ->> 'dedup_key' IS NULL OR NOT EXISTS (
      SELECT 1 FROM memos_v2 AS k
      WHERE k.storage_id = q.storage_id AND k.name = d.extra ->> 'dedup_key' AND k.expires_at > CAST(sqlc.arg(now) AS INTEGER)))
RETURNING id, uuid, visible_at, expires_at, token, sequence;

-- Stores a batch of an import, whole, if exactly `first` messages of that import
-- have been stored before. A trigger counts them in the memo called mark.
-- name: MessagesImportIfNext :many
INSERT INTO messages_v2 (
    uuid, storage_id, priority, visible_at, expires_at, sent_at, token, group_id, waiting, sequence, dedup_key,
    last_error, origin, dead_reason, dead_at, dead_receive_count, properties, body)
SELECT unhex(d.value ->> 'uuid'), q.storage_id, d.value ->> 'priority',
       coalesce(d.value ->> 'visible_at', CAST(sqlc.arg(now) AS INTEGER)),
       min(coalesce(d.value ->> 'expires_at', CAST(sqlc.arg(now) AS INTEGER) + 1000 * q.retention_seconds), 253402300799000),
       coalesce(d.value ->> 'sent_at', CAST(sqlc.arg(now) AS INTEGER)), randomblob(16),
       d.value ->> 'group', d.value ->> 'group' IS NOT NULL,
       (SELECT c.last_sequence FROM counters_v2 AS c WHERE c.id = 1) + (d.value ->> 'rank'),
       CAST(sqlc.arg(mark) AS TEXT),
       d.value ->> 'last_error', d.value ->> 'origin', d.value ->> 'dead_reason', d.value ->> 'dead_at', d.value ->> 'dead_receive_count',
       substr(ifnull(sqlc.arg(content), zeroblob(0)), d.value ->> 'at', d.value ->> 'properties_bytes'),
       substr(ifnull(sqlc.arg(content), zeroblob(0)), d.value ->> 'body_at', d.value ->> 'body_bytes')
FROM queues_v2 AS q
CROSS JOIN json_each(CAST(sqlc.arg(drafts) AS TEXT)) AS d
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
  AND CAST(sqlc.arg(first) AS INTEGER) = coalesce((
      SELECT CAST(k.answer AS INTEGER) FROM memos_v2 AS k
      WHERE k.storage_id = q.storage_id AND k.name = CAST(sqlc.arg(mark) AS TEXT)), 0)
RETURNING visible_at;
