-- Their messages are not copied, but their ids must never be given to another queue.
INSERT INTO orphans_v2 (storage_id)
SELECT storage_id FROM format1_orphans WHERE storage_id <= :last;
