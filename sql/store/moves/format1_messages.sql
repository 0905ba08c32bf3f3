-- A message keeps its row key, uuid and token, which receipts and cursors hold.
-- The messages of purged and deleted queues match no queue, and are left behind.
-- Triggers set large payloads aside, and keep each queue's tally and sweep time.
INSERT INTO messages_v2 (
    id, uuid, storage_id, priority, visible_at, expires_at, sent_at, first_received_at, received_at,
    receive_count, token, verdict, origin, properties, body)
SELECT m.id, m.uuid, m.storage_id, m.priority, m.visible_at, m.expires_at, m.sent_at, m.first_received_at, m.first_received_at,
       m.receive_count, m.token, CASE WHEN m.last_lease = 1 THEN 'max-receives' END, m.origin, m.properties, m.body
FROM format1_messages AS m
WHERE m.id <= :last AND EXISTS (SELECT 1 FROM queues_v2 AS q WHERE q.storage_id = m.storage_id);
