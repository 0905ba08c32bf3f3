-- The swap: every dialect extends, shortens and releases a lease through this
-- compare-and-swap. The token is replaced only if it is still the current one,
-- so of all who offer one receipt at most one gets a row. No row means that
-- nothing changed. A dialect that keeps its receipts passes token as next_token.
--
-- A message that waits in its group was received together with an older one.
-- Once its lease has lapsed, the group may have a new holder, so it is not held again.
--
-- A NULL body leaves the text as it is. It is not cast, for the reason given in send.sql.
-- name: MessageSetVisibilityIfReceipt :one
UPDATE messages_v2
SET visible_at = sqlc.arg(visible_at),
    token = sqlc.arg(next_token),
    body = ifnull(sqlc.narg(body), body)
WHERE messages_v2.id = sqlc.arg(id)
  AND messages_v2.uuid = sqlc.arg(uuid)
  AND messages_v2.receive_count = sqlc.arg(receive_count)
  AND messages_v2.token = sqlc.arg(token)
  AND messages_v2.expires_at > sqlc.arg(now)
  AND messages_v2.expires_at >= sqlc.arg(lives_until)
  AND messages_v2.visible_at > sqlc.arg(held_after)
  AND coalesce(messages_v2.received_at, messages_v2.sent_at) >= CAST(sqlc.arg(received_since) AS INTEGER)
  AND (messages_v2.waiting = 0 OR messages_v2.receive_count = 0 OR messages_v2.visible_at > sqlc.arg(now))
  AND messages_v2.storage_id = (
      SELECT q.storage_id FROM queues_v2 AS q
      WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
        AND q.max_message_bytes >= sqlc.arg(body_bytes))
RETURNING visible_at;

-- The holder gives the message up: its job failed, was rejected, or never began
-- and has its receive refunded. This is the same compare-and-swap on the token.
-- A message that is to be dead-lettered becomes visible now, with a verdict that
-- no receive gets past, so it moves even if the caller dies before moving it.
-- name: MessageGiveUpIfReceipt :one
UPDATE messages_v2
SET visible_at = CASE
        WHEN CAST(sqlc.arg(rejected) AS INTEGER) = 1 OR EXISTS (
            SELECT 1 FROM queues_v2 AS q
            WHERE q.storage_id = messages_v2.storage_id AND q.max_receives > 0
              AND q.max_receives <= messages_v2.receive_count - CAST(sqlc.arg(refund) AS INTEGER))
        THEN CAST(sqlc.arg(now) AS INTEGER) ELSE CAST(sqlc.arg(visible_at) AS INTEGER) END,
    verdict = CASE WHEN CAST(sqlc.arg(rejected) AS INTEGER) = 1 THEN 'rejected' ELSE (
            SELECT 'max-receives' FROM queues_v2 AS q
            WHERE q.storage_id = messages_v2.storage_id AND q.max_receives > 0
              AND q.max_receives <= messages_v2.receive_count - CAST(sqlc.arg(refund) AS INTEGER)) END,
    first_received_at = CASE WHEN receive_count > CAST(sqlc.arg(refund) AS INTEGER) THEN first_received_at END,
    receive_count = receive_count - CAST(sqlc.arg(refund) AS INTEGER),
    last_error = coalesce(sqlc.narg(last_error), last_error),
    body = ifnull(sqlc.narg(body), body),
    token = sqlc.arg(next_token)
WHERE messages_v2.id = sqlc.arg(id)
  AND messages_v2.uuid = sqlc.arg(uuid)
  AND messages_v2.receive_count = sqlc.arg(receive_count)
  AND messages_v2.token = sqlc.arg(token)
  AND messages_v2.expires_at > sqlc.arg(now)
  AND messages_v2.visible_at > sqlc.arg(held_after)
  AND (messages_v2.waiting = 0 OR messages_v2.receive_count = 0 OR messages_v2.visible_at > sqlc.arg(now))
  AND messages_v2.storage_id = (
      SELECT q.storage_id FROM queues_v2 AS q
      WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)
        AND q.max_message_bytes >= sqlc.arg(body_bytes))
RETURNING visible_at, verdict, sequence;

-- name: MessageDeleteIfReceipt :one
DELETE FROM messages_v2
WHERE messages_v2.id = sqlc.arg(id)
  AND messages_v2.uuid = sqlc.arg(uuid)
  AND messages_v2.receive_count = sqlc.arg(receive_count)
  AND messages_v2.token = sqlc.arg(token)
  AND messages_v2.expires_at > sqlc.arg(now)
  AND messages_v2.visible_at > sqlc.arg(held_after)
  AND messages_v2.storage_id = (
      SELECT q.storage_id FROM queues_v2 AS q WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue))
RETURNING sequence;

-- The same for a batch. receipts is a JSON object from each row's key to its uuid and
-- token in hex, and its receive count. CROSS JOIN keeps that object the outer loop.
-- name: MessagesDeleteIfReceipt :many
DELETE FROM messages_v2
WHERE id IN (
    SELECT m.id
    FROM json_each(CAST(sqlc.arg(receipts) AS TEXT)) AS r
    CROSS JOIN messages_v2 AS m
    WHERE m.id = CAST(r.key AS INTEGER)
      AND hex(m.uuid) || hex(m.token) || m.receive_count = r.value
      AND m.expires_at > sqlc.arg(now)
      AND m.visible_at > sqlc.arg(held_after)
      AND m.storage_id = (
          SELECT q.storage_id FROM queues_v2 AS q WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue)))
RETURNING id, uuid, receive_count, token, sequence;

-- Read only after one of the above has missed, to tell why. No row means that there is no such queue.
-- name: MessageGetLease :one
SELECT q.max_message_bytes, m.token, m.receive_count, m.waiting, m.visible_at, m.expires_at, m.sent_at, m.received_at,
       m.verdict, m.sequence
FROM queues_v2 AS q
LEFT JOIN messages_v2 AS m
    ON m.id = sqlc.arg(id) AND m.uuid = sqlc.arg(uuid) AND m.storage_id = q.storage_id
WHERE q.account = sqlc.arg(account) AND q.name = sqlc.arg(queue);
