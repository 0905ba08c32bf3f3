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
       coalesce(CAST(sqlc.narg(properties) AS BLOB), zeroblob(0)), coalesce(CAST(sqlc.narg(body) AS BLOB), zeroblob(0))
FROM queues_v2 AS q
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
  AND q.max_message_bytes >= sqlc.arg(size)
  AND (CAST(sqlc.arg(may_expire_hidden) AS INTEGER) = 1
       OR coalesce(CAST(sqlc.narg(delay) AS INTEGER), q.delay_seconds) < coalesce(CAST(sqlc.narg(ttl) AS INTEGER), q.retention_seconds))
  AND (CAST(sqlc.narg(dedup_key) AS TEXT) IS NULL OR NOT EXISTS (
      SELECT 1 FROM memos_v2 AS d
      WHERE d.storage_id = q.storage_id AND d.name = CAST(sqlc.narg(dedup_key) AS TEXT) AND d.expires_at > CAST(sqlc.arg(now) AS INTEGER)))
RETURNING id, uuid, visible_at, expires_at, token, sequence;

-- The same for drafts, a JSON list in which no dedup_key stands twice. Bodies and
-- properties are cut from content, so that the JSON stays small and holds none of their text.
-- name: MessagesInsert :many
INSERT INTO messages_v2 (
    uuid, storage_id, priority, visible_at, expires_at, sent_at, token, group_id, waiting, sequence, dedup_key, properties, body)
SELECT unhex(d.value ->> 'uuid'), q.storage_id, d.value ->> 'priority',
       CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(d.value ->> 'delay', q.delay_seconds),
       min(CAST(sqlc.arg(now) AS INTEGER) + 1000 * coalesce(d.value ->> 'ttl', q.retention_seconds), 253402300799000),
       CAST(sqlc.arg(now) AS INTEGER), randomblob(16),
       d.value ->> 'group', d.value ->> 'group' IS NOT NULL,
       (SELECT c.last_sequence FROM counters_v2 AS c WHERE c.id = 1) + (d.value ->> 'rank'),
       d.value ->> 'dedup_key',
       substr(CAST(sqlc.arg(content) AS BLOB), d.value ->> 'at', d.value ->> 'properties_bytes'),
       substr(CAST(sqlc.arg(content) AS BLOB), d.value ->> 'body_at', d.value ->> 'body_bytes')
FROM queues_v2 AS q
CROSS JOIN json_each(CAST(sqlc.arg(drafts) AS TEXT)) AS d
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
  AND d.value ->> 'size' <= q.max_message_bytes
  AND (d.value ->> 'may_expire_hidden'
       OR coalesce(d.value ->> 'delay', q.delay_seconds) < coalesce(d.value ->> 'ttl', q.retention_seconds))
  AND (d.value ->> 'dedup_key' IS NULL OR NOT EXISTS (
      SELECT 1 FROM memos_v2 AS k
      WHERE k.storage_id = q.storage_id AND k.name = d.value ->> 'dedup_key' AND k.expires_at > CAST(sqlc.arg(now) AS INTEGER)))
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
       substr(CAST(sqlc.arg(content) AS BLOB), d.value ->> 'at', d.value ->> 'properties_bytes'),
       substr(CAST(sqlc.arg(content) AS BLOB), d.value ->> 'body_at', d.value ->> 'body_bytes')
FROM queues_v2 AS q
CROSS JOIN json_each(CAST(sqlc.arg(drafts) AS TEXT)) AS d
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
  AND CAST(sqlc.arg(first) AS INTEGER) = coalesce((
      SELECT CAST(k.answer AS INTEGER) FROM memos_v2 AS k
      WHERE k.storage_id = q.storage_id AND k.name = CAST(sqlc.arg(mark) AS TEXT)), 0)
RETURNING visible_at;
