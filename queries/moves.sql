-- Moves messages to target, as dead letters or back again, with a new receipt, no
-- receives and a fresh retention. A move never brings an expiry forward.
--
-- chosen is a JSON list of [id, token], without spaces. A message that has been
-- leased or changed since the caller read it stays, and with `whole` all the others
-- stay too, so that none gets ahead of an older one of its group. A grouped one
-- joins the end of its group, and its place in the text of the list gives its place there.
-- name: MessagesMoveIfUnchanged :many
UPDATE messages_v2
SET storage_id = (SELECT t.storage_id FROM queues_v2 AS t WHERE t.account = sqlc.arg(account) AND t.name = sqlc.arg(target)),
    expires_at = max(expires_at, min(253402300799000, CAST(sqlc.arg(now) AS INTEGER) + 1000 * (
        SELECT t.retention_seconds FROM queues_v2 AS t WHERE t.account = sqlc.arg(account) AND t.name = sqlc.arg(target)))),
    visible_at = CAST(sqlc.arg(now) AS INTEGER),
    token = randomblob(16),
    receive_count = 0,
    first_received_at = NULL,
    received_at = NULL,
    verdict = NULL,
    waiting = group_id IS NOT NULL,
    sequence = CASE WHEN group_id IS NOT NULL THEN (SELECT c.last_sequence FROM counters_v2 AS c WHERE c.id = 1)
        + instr(CAST(sqlc.arg(chosen) AS TEXT), '[' || messages_v2.id || ',') END,
    origin = CASE WHEN CAST(sqlc.arg(dead) AS INTEGER) = 1 THEN CAST(sqlc.arg(queue) AS TEXT) END,
    last_error = CASE WHEN CAST(sqlc.arg(dead) AS INTEGER) = 1 THEN last_error END,
    dead_reason = CASE WHEN CAST(sqlc.arg(dead) AS INTEGER) = 1 THEN coalesce(verdict, 'max-receives') END,
    dead_at = CASE WHEN CAST(sqlc.arg(dead) AS INTEGER) = 1 THEN CAST(sqlc.arg(now) AS INTEGER) END,
    dead_receive_count = CASE WHEN CAST(sqlc.arg(dead) AS INTEGER) = 1 THEN receive_count END
WHERE id IN (
    SELECT m.id
    FROM json_each(CAST(sqlc.arg(chosen) AS TEXT)) AS r
    CROSS JOIN messages_v2 AS m
    WHERE m.id = r.value ->> 0 AND m.token = unhex(r.value ->> 1)
      AND m.visible_at <= CAST(sqlc.arg(now) AS INTEGER) AND m.expires_at > CAST(sqlc.arg(now) AS INTEGER)
      AND m.storage_id = (
          SELECT q.storage_id
          FROM queues_v2 AS q
          JOIN queues_v2 AS t ON t.account = q.account AND t.name = sqlc.arg(target)
          WHERE q.account = sqlc.arg(account) AND q.name = CAST(sqlc.arg(queue) AS TEXT)))
  AND (CAST(sqlc.arg(whole) AS INTEGER) = 0 OR json_array_length(CAST(sqlc.arg(chosen) AS TEXT)) = (
    SELECT count(*)
    FROM json_each(CAST(sqlc.arg(chosen) AS TEXT)) AS r
    CROSS JOIN messages_v2 AS m
    WHERE m.id = r.value ->> 0 AND m.token = unhex(r.value ->> 1) AND m.visible_at <= CAST(sqlc.arg(now) AS INTEGER)))
RETURNING sequence;

-- The messages of every queue that have a verdict and are visible. Those of a purged queue have no name.
-- name: MessagesListDueVerdicts :many
SELECT q.account, q.name, q.max_receives, q.dead_letter_queue, m.id, m.token, m.expires_at, m.receive_count, m.verdict, m.sequence
FROM messages_v2 AS m
LEFT JOIN queues_v2 AS q ON q.storage_id = m.storage_id
WHERE m.verdict IS NOT NULL AND m.visible_at <= sqlc.arg(now)
ORDER BY m.visible_at
LIMIT CAST(sqlc.arg(count) AS INTEGER);

-- Brings the verdicts of the messages in ids, a JSON list, in line with their
-- queue's max_receives. An expired or purged message loses any verdict.
-- name: MessagesReviseVerdicts :exec
UPDATE messages_v2
SET verdict = (
    SELECT coalesce(messages_v2.verdict, 'max-receives') FROM queues_v2 AS q
    WHERE q.storage_id = messages_v2.storage_id AND messages_v2.expires_at > CAST(sqlc.arg(now) AS INTEGER)
      AND (messages_v2.verdict = 'rejected' OR (q.max_receives > 0 AND q.max_receives <= messages_v2.receive_count)))
WHERE id IN (SELECT r.value FROM json_each(CAST(sqlc.arg(ids) AS TEXT)) AS r);

-- name: ReviewsList :many
SELECT r.storage_id, r.bookmark, CAST(coalesce(q.max_receives, 0) AS INTEGER) AS max_receives
FROM reviews_v2 AS r
LEFT JOIN queues_v2 AS q ON q.storage_id = r.storage_id
LIMIT CAST(sqlc.arg(count) AS INTEGER);

-- Neither of the next two takes effect if the limit was lowered again during the
-- step, since the review has then been started over.
-- name: ReviewAdvance :exec
UPDATE reviews_v2 SET bookmark = sqlc.arg(next_bookmark)
WHERE reviews_v2.storage_id = sqlc.arg(storage_id) AND reviews_v2.bookmark = sqlc.arg(bookmark)
  AND CAST(sqlc.arg(max_receives) AS INTEGER) = coalesce((
      SELECT q.max_receives FROM queues_v2 AS q WHERE q.storage_id = reviews_v2.storage_id), 0);

-- name: ReviewDelete :exec
DELETE FROM reviews_v2
WHERE reviews_v2.storage_id = sqlc.arg(storage_id) AND reviews_v2.bookmark = sqlc.arg(bookmark)
  AND CAST(sqlc.arg(max_receives) AS INTEGER) = coalesce((
      SELECT q.max_receives FROM queues_v2 AS q WHERE q.storage_id = reviews_v2.storage_id), 0);
