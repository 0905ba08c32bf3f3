INSERT INTO queues_v2 (
    storage_id, id, account, name, created_at, modified_at, delay_seconds, lease_seconds, retention_seconds,
    wait_seconds, max_message_bytes, logging, max_receives, dead_letter_queue, metadata, access_policies)
SELECT storage_id, storage_id, account, name, created_at, modified_at, delay_seconds, lease_seconds, retention_seconds,
       wait_seconds, max_message_bytes, logging, max_receives, dead_letter_queue, metadata, access_policies
FROM format1_queues
WHERE storage_id <= :last;

-- Format 1 did not mark the messages that were already leased when max_receives
-- was set or lowered. A review makes sweeps look for them.
INSERT INTO reviews_v2 (storage_id, bookmark)
SELECT storage_id, '' FROM format1_queues WHERE storage_id <= :last AND max_receives > 0;
