-- Format 2. This script only changes the schema, so it is quick at any depth.
-- The migration runner then moves the rows of format 1 in bounded steps.
--
-- Every table's name ends in its format. A server that is still running the
-- format before finds none of its tables, so its calls fail instead of breaking
-- a rule that it does not know. The next format fences this one the same way.
--
-- Columns that end in _at are Unix milliseconds. 253402300799000, the end of the year 9999, stands for never.

DROP TRIGGER queue_cleared;
DROP TRIGGER queue_deleted;
ALTER TABLE queues RENAME TO format1_queues;
ALTER TABLE messages RENAME TO format1_messages;
ALTER TABLE orphans RENAME TO format1_orphans;
ALTER TABLE accounts RENAME TO accounts_v2;

-- Queues

CREATE TABLE queues_v2 (
    -- What messages belong to. A purge gives the queue a new one, and none is used twice.
    storage_id        INTEGER PRIMARY KEY,
    -- The first storage_id that the queue had, for what must outlive a purge.
    id                INTEGER NOT NULL UNIQUE,
    account           TEXT    NOT NULL,
    name              TEXT    NOT NULL,
    -- No message of the queue expires before this. Sends lower it, and sweeps raise it.
    sweep_at          INTEGER NOT NULL DEFAULT 253402300799000,
    created_at        INTEGER NOT NULL,
    modified_at       INTEGER NOT NULL,
    -- Counts the changes of the columns below, so that a change can depend on what it read.
    revision          INTEGER NOT NULL DEFAULT 0,
    delay_seconds     INTEGER NOT NULL,
    lease_seconds     INTEGER NOT NULL,
    retention_seconds INTEGER NOT NULL,
    wait_seconds      INTEGER NOT NULL,
    dedup_seconds     INTEGER NOT NULL DEFAULT 300,
    max_message_bytes INTEGER NOT NULL,
    logging           INTEGER NOT NULL,
    -- 0 means that a message may be received any number of times.
    max_receives      INTEGER NOT NULL,
    dead_letter_queue TEXT    NOT NULL,
    -- The rest is JSON that only dialects read.
    metadata          TEXT    NOT NULL,
    access_policies   TEXT    NOT NULL DEFAULT '[]',
    tags              TEXT    NOT NULL DEFAULT '{}',
    attributes        TEXT    NOT NULL DEFAULT '{}',
    UNIQUE (account, name),
    CONSTRAINT dead_letters_go_elsewhere CHECK (dead_letter_queue <> name)
) STRICT;

CREATE INDEX queues_v2_by_sweep ON queues_v2 (sweep_at);
CREATE INDEX queues_v2_by_dead_letter_queue ON queues_v2 (account, dead_letter_queue, name) WHERE max_receives > 0;

-- Storage that a purge or a delete left behind, until sweeps have emptied it.
CREATE TABLE orphans_v2 (
    storage_id INTEGER PRIMARY KEY
) STRICT;

-- The one row holds the numbers that only ever rise.
CREATE TABLE counters_v2 (
    id            INTEGER PRIMARY KEY,
    last_orphan   INTEGER NOT NULL,
    last_sequence INTEGER NOT NULL
) STRICT;

INSERT INTO counters_v2 (id, last_orphan, last_sequence) VALUES (1, 0, 0);

CREATE TRIGGER orphan_v2_added AFTER INSERT ON orphans_v2
BEGIN
    UPDATE counters_v2 SET last_orphan = max(last_orphan, new.storage_id) WHERE id = 1;
END;

CREATE TRIGGER queue_v2_purged AFTER UPDATE OF storage_id ON queues_v2
BEGIN
    INSERT INTO orphans_v2 (storage_id) VALUES (old.storage_id);
END;

CREATE TRIGGER queue_v2_deleted AFTER DELETE ON queues_v2
BEGIN
    INSERT INTO orphans_v2 (storage_id) VALUES (old.storage_id);
    DELETE FROM pushes_v2 WHERE queue_id = old.id;
    DELETE FROM move_tasks_v2 WHERE queue_id = old.id;
END;

-- Messages

CREATE TABLE messages_v2 (
    -- The row's key. SQLite may give it out again, but uuid is never repeated.
    id                 INTEGER PRIMARY KEY,
    uuid               BLOB    NOT NULL,
    storage_id         INTEGER NOT NULL,
    -- 1 while an older message of the same group is in the queue.
    waiting            INTEGER NOT NULL DEFAULT 0,
    priority           INTEGER NOT NULL,
    -- The end of the delay or the lease.
    visible_at         INTEGER NOT NULL,
    expires_at         INTEGER NOT NULL,
    sent_at            INTEGER NOT NULL,
    receive_count      INTEGER NOT NULL DEFAULT 0,
    -- The secret part of the one receipt that is valid.
    token              BLOB    NOT NULL,
    first_received_at  INTEGER,
    received_at        INTEGER,
    -- What visible_at was before the last receive. It puts a received batch back in order.
    ready_at           INTEGER,
    -- Why the message is to be dead-lettered once it is visible: 'max-receives' or 'rejected'.
    verdict            TEXT,
    -- A group's messages are delivered in the order of sequence.
    group_id           TEXT,
    sequence           INTEGER,
    dedup_key          TEXT,
    last_error         TEXT,
    -- The queue that a dead letter came from, and why, when and after how many receives.
    origin             TEXT,
    dead_reason        TEXT,
    dead_at            INTEGER,
    dead_receive_count INTEGER,
    -- Set, with the next two columns NULL, when those are kept in payloads_v2.
    payload_bytes      INTEGER,
    properties         BLOB,
    body               BLOB,
    CONSTRAINT priority_is_listed CHECK (priority BETWEEN 1 AND 16),
    CONSTRAINT token_has_128_bits CHECK (length(token) = 16)
) STRICT;

-- Delivery order. The columns after id let counts and walks read this index alone.
CREATE INDEX messages_v2_in_order
    ON messages_v2 (storage_id, waiting, priority, visible_at, id, expires_at, receive_count, sent_at);

CREATE INDEX messages_v2_by_expiry ON messages_v2 (storage_id, expires_at);

-- A plain message has no entry in the other indexes.
CREATE INDEX messages_v2_in_group ON messages_v2 (storage_id, group_id, sequence) WHERE group_id IS NOT NULL;
CREATE INDEX messages_v2_with_verdict ON messages_v2 (visible_at) WHERE verdict IS NOT NULL;

-- Format 1 made version 4 UUIDs, which do not hold their row's key and must be searched for.
CREATE INDEX messages_v2_from_format1 ON messages_v2 (storage_id, sent_at, uuid) WHERE substr(uuid, 7, 1) < x'50';

CREATE TRIGGER message_v2_may_expire AFTER INSERT ON messages_v2
BEGIN
    UPDATE queues_v2 SET sweep_at = new.expires_at WHERE storage_id = new.storage_id AND sweep_at > new.expires_at;
END;

CREATE TRIGGER message_v2_may_expire_elsewhere AFTER UPDATE OF storage_id ON messages_v2
BEGIN
    UPDATE queues_v2 SET sweep_at = new.expires_at WHERE storage_id = new.storage_id AND sweep_at > new.expires_at;
END;

-- The head of a queue

CREATE TABLE priorities_v2 (
    priority INTEGER PRIMARY KEY
) STRICT;

INSERT INTO priorities_v2 (priority)
VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12), (13), (14), (15), (16);

-- Every queue's messages in delivery order. A query names one queue, and adds
-- "visible_at <= now" and a LIMIT. Joining the priorities makes each of them one
-- index seek, however many messages are hidden or wait in a group.
CREATE VIEW heads_v2 AS
SELECT q.account, q.name AS queue, m.id, m.priority, m.visible_at, m.expires_at, m.receive_count,
       m.verdict IS 'rejected' OR (q.max_receives > 0 AND m.receive_count >= q.max_receives) AS used_up,
       coalesce(m.payload_bytes, length(m.properties) + length(m.body)) AS bytes
FROM queues_v2 AS q
CROSS JOIN priorities_v2 AS p
CROSS JOIN messages_v2 AS m
WHERE p.priority >= (SELECT min(f.priority) FROM messages_v2 AS f WHERE f.storage_id = q.storage_id AND f.waiting = 0)
  AND m.storage_id = q.storage_id AND m.waiting = 0 AND m.priority = p.priority
ORDER BY p.priority, m.visible_at, m.id;

-- When each queue's first message is or will be visible, and NULL if it has none.
CREATE VIEW due_times_v2 AS
SELECT q.storage_id, (
    SELECT min((
        SELECT m.visible_at FROM messages_v2 AS m
        WHERE m.storage_id = q.storage_id AND m.waiting = 0 AND m.priority = p.priority
        ORDER BY m.visible_at LIMIT 1))
    FROM priorities_v2 AS p
    WHERE p.priority >= (SELECT min(f.priority) FROM messages_v2 AS f WHERE f.storage_id = q.storage_id AND f.waiting = 0)
    ) AS due_at
FROM queues_v2 AS q;

-- Large payloads

-- SQLite reads and rewrites a whole row to change any column of it. So a payload
-- that does not fit a page beside its message moves here, where leases never touch it.
CREATE TABLE payloads_v2 (
    id         INTEGER PRIMARY KEY,
    properties BLOB NOT NULL,
    body       BLOB NOT NULL
) STRICT;

-- The row is emptied first, so that the payload reuses the pages that this frees.
CREATE TRIGGER payload_v2_sent AFTER INSERT ON messages_v2
WHEN length(new.properties) + length(new.body) > 3500
BEGIN
    UPDATE messages_v2 SET payload_bytes = length(new.properties) + length(new.body), properties = NULL, body = NULL
    WHERE id = new.id;
    INSERT INTO payloads_v2 (id, properties, body) VALUES (new.id, new.properties, new.body);
END;

CREATE TRIGGER payload_v2_replaced AFTER UPDATE OF body ON messages_v2
WHEN new.body IS NOT NULL AND (new.payload_bytes IS NOT NULL OR length(new.properties) + length(new.body) > 3500)
BEGIN
    UPDATE messages_v2
    SET payload_bytes = length(new.body)
            + coalesce(length(new.properties), (SELECT length(p.properties) FROM payloads_v2 AS p WHERE p.id = new.id)),
        properties = NULL, body = NULL
    WHERE id = new.id;
    INSERT INTO payloads_v2 (id, properties, body) VALUES (new.id, coalesce(new.properties, x''), new.body)
    ON CONFLICT (id) DO UPDATE SET body = excluded.body;
END;

CREATE TRIGGER payload_v2_deleted AFTER DELETE ON messages_v2
WHEN old.payload_bytes IS NOT NULL
BEGIN
    DELETE FROM payloads_v2 WHERE id = old.id;
END;

-- Groups

-- A grouped message always arrives waiting. These triggers then keep one
-- invariant: the oldest message of each group, and no other, is not waiting.
CREATE TRIGGER group_v2_joined AFTER INSERT ON messages_v2
WHEN new.group_id IS NOT NULL
BEGIN
    UPDATE counters_v2 SET last_sequence = new.sequence WHERE id = 1;
    UPDATE messages_v2 SET waiting = 0 WHERE waiting = 1 AND id = (
        SELECT m.id FROM messages_v2 AS m WHERE m.storage_id = new.storage_id AND m.group_id = new.group_id
        ORDER BY m.sequence LIMIT 1);
END;

CREATE TRIGGER group_v2_left AFTER DELETE ON messages_v2
WHEN old.group_id IS NOT NULL
BEGIN
    UPDATE messages_v2 SET waiting = 0 WHERE waiting = 1 AND id = (
        SELECT m.id FROM messages_v2 AS m WHERE m.storage_id = old.storage_id AND m.group_id = old.group_id
        ORDER BY m.sequence LIMIT 1);
END;

-- One statement moves its rows in no fixed order, so a younger message may have
-- arrived first and been taken for the oldest. The third statement undoes that.
CREATE TRIGGER group_v2_moved AFTER UPDATE OF storage_id ON messages_v2
WHEN new.group_id IS NOT NULL
BEGIN
    UPDATE counters_v2 SET last_sequence = max(last_sequence, new.sequence) WHERE id = 1;
    UPDATE messages_v2 SET waiting = 0 WHERE waiting = 1 AND id = (
        SELECT m.id FROM messages_v2 AS m WHERE m.storage_id = old.storage_id AND m.group_id = old.group_id
        ORDER BY m.sequence LIMIT 1);
    UPDATE messages_v2 SET waiting = 1 WHERE waiting = 0 AND id = (
        SELECT m.id FROM messages_v2 AS m
        WHERE m.storage_id = new.storage_id AND m.group_id = new.group_id AND m.sequence > new.sequence
        ORDER BY m.sequence LIMIT 1);
    UPDATE messages_v2 SET waiting = 0 WHERE waiting = 1 AND id = (
        SELECT m.id FROM messages_v2 AS m WHERE m.storage_id = new.storage_id AND m.group_id = new.group_id
        ORDER BY m.sequence LIMIT 1);
END;

-- Requests that are safe to repeat

-- What a send or a receive answered, kept for a while so that a repeat gets the same answer.
CREATE TABLE memos_v2 (
    id         INTEGER PRIMARY KEY,
    storage_id INTEGER NOT NULL,
    name       TEXT    NOT NULL,
    expires_at INTEGER NOT NULL,
    answer     TEXT    NOT NULL,
    UNIQUE (storage_id, name)
) STRICT;

CREATE INDEX memos_v2_by_expiry ON memos_v2 (expires_at);

-- A send leaves its outcome for dedup_seconds. An import leaves the number of
-- messages that it has stored, for as long as the storage lasts.
CREATE TRIGGER memo_v2_of_message AFTER INSERT ON messages_v2
WHEN new.dedup_key IS NOT NULL
BEGIN
    INSERT INTO memos_v2 (storage_id, name, expires_at, answer)
    SELECT q.storage_id, new.dedup_key, new.sent_at + 1000 * q.dedup_seconds,
           json_array(new.id, hex(new.uuid), new.sequence, new.sent_at, new.visible_at, new.expires_at)
    FROM queues_v2 AS q
    WHERE q.storage_id = new.storage_id AND substr(new.dedup_key, 1, 7) <> 'import:'
    ON CONFLICT (storage_id, name) DO UPDATE SET expires_at = excluded.expires_at, answer = excluded.answer;
    INSERT INTO memos_v2 (storage_id, name, expires_at, answer)
    SELECT new.storage_id, new.dedup_key, 253402300799000, '1'
    WHERE substr(new.dedup_key, 1, 7) = 'import:'
    ON CONFLICT (storage_id, name) DO UPDATE SET answer = CAST(answer + 1 AS TEXT);
END;

-- Counts

-- Running totals of the rows in deep queues. A shallow queue has no tally, so
-- it pays no write for one, and is counted row by row.
CREATE TABLE tallies_v2 (
    storage_id INTEGER PRIMARY KEY,
    total      INTEGER NOT NULL,
    waiting    INTEGER NOT NULL
) STRICT;

-- The deep queues that have no tally yet.
CREATE VIEW untallied_v2 AS
SELECT q.storage_id FROM queues_v2 AS q
WHERE CASE WHEN EXISTS (SELECT 1 FROM tallies_v2 AS t WHERE t.storage_id = q.storage_id) THEN 0
           ELSE (SELECT count(*) FROM messages_v2 AS m WHERE m.storage_id = q.storage_id) > 10000 END;

CREATE TRIGGER tally_v2_added AFTER INSERT ON messages_v2
WHEN new.id % 1009 <> 0
BEGIN
    UPDATE tallies_v2 SET total = total + 1, waiting = waiting + new.waiting WHERE storage_id = new.storage_id;
END;

-- About one arrival in a thousand also checks whether its queue has become deep. The
-- modulus is prime, so that queues which are filled in turn all get checked. This is a
-- trigger of its own because the INSERT opens a temporary table even when it finds no row.
CREATE TRIGGER tally_v2_added_and_checked AFTER INSERT ON messages_v2
WHEN new.id % 1009 = 0
BEGIN
    UPDATE tallies_v2 SET total = total + 1, waiting = waiting + new.waiting WHERE storage_id = new.storage_id;
    INSERT INTO tallies_v2 (storage_id, total, waiting)
    SELECT u.storage_id, 0, 0 FROM untallied_v2 AS u WHERE u.storage_id = new.storage_id;
END;

CREATE TRIGGER tally_v2_moved AFTER UPDATE OF storage_id ON messages_v2
WHEN new.storage_id <> old.storage_id
BEGIN
    UPDATE tallies_v2 SET total = total + 1, waiting = waiting + new.waiting WHERE storage_id = new.storage_id;
    UPDATE tallies_v2 SET total = total - 1, waiting = waiting - old.waiting WHERE storage_id = old.storage_id;
    INSERT INTO tallies_v2 (storage_id, total, waiting)
    SELECT u.storage_id, 0, 0 FROM untallied_v2 AS u WHERE u.storage_id = new.storage_id AND new.id % 1009 = 0;
END;

-- This is apart from the last because libSQL compiles it again for every send and delete.
CREATE TRIGGER tally_v2_promoted AFTER UPDATE OF waiting ON messages_v2
WHEN new.storage_id = old.storage_id
BEGIN
    UPDATE tallies_v2 SET waiting = waiting + new.waiting - old.waiting WHERE storage_id = new.storage_id;
END;

CREATE TRIGGER tally_v2_removed AFTER DELETE ON messages_v2
BEGIN
    UPDATE tallies_v2 SET total = total - 1, waiting = waiting - old.waiting WHERE storage_id = old.storage_id;
END;

CREATE TRIGGER tally_v2_started AFTER INSERT ON tallies_v2
BEGIN
    UPDATE tallies_v2
    SET total = (SELECT count(*) FROM messages_v2 AS m WHERE m.storage_id = new.storage_id),
        waiting = (SELECT count(*) FROM messages_v2 AS m WHERE m.storage_id = new.storage_id AND m.waiting = 1)
    WHERE storage_id = new.storage_id;
END;

CREATE TRIGGER tally_v2_ended AFTER UPDATE OF total ON tallies_v2
WHEN new.total < 9000
BEGIN
    DELETE FROM tallies_v2 WHERE storage_id = new.storage_id;
END;

-- Work that sweeps and pushes carry on

-- Queues whose max_receives was set or lowered. A sweep walks each of them from
-- the bookmark, and gives a verdict to the messages that the new limit has used up.
CREATE TABLE reviews_v2 (
    storage_id INTEGER PRIMARY KEY,
    bookmark   TEXT NOT NULL
) STRICT;

CREATE TRIGGER queue_v2_limit_tightened AFTER UPDATE OF max_receives ON queues_v2
WHEN new.max_receives > 0 AND (old.max_receives = 0 OR new.max_receives < old.max_receives)
BEGIN
    INSERT INTO reviews_v2 (storage_id, bookmark) VALUES (new.storage_id, '')
    ON CONFLICT (storage_id) DO UPDATE SET bookmark = '';
END;

-- Redrives that go on without their caller.
CREATE TABLE move_tasks_v2 (
    id         INTEGER PRIMARY KEY,
    queue_id   INTEGER NOT NULL,
    handle     TEXT    NOT NULL,
    -- JSON: where the messages may go, and how fast.
    terms      TEXT    NOT NULL,
    status     TEXT    NOT NULL,
    started_at INTEGER NOT NULL,
    -- When the next step may run.
    step_at    INTEGER NOT NULL,
    bookmark   TEXT    NOT NULL,
    moved      INTEGER NOT NULL,
    to_move    INTEGER NOT NULL
) STRICT;

CREATE INDEX move_tasks_v2_by_queue ON move_tasks_v2 (queue_id);
CREATE INDEX move_tasks_v2_running ON move_tasks_v2 (step_at) WHERE status = 'running';

-- Only the last ten tasks of a queue are kept.
CREATE TRIGGER move_task_v2_started AFTER INSERT ON move_tasks_v2
BEGIN
    DELETE FROM move_tasks_v2 WHERE queue_id = new.queue_id AND id <= (
        SELECT t.id FROM move_tasks_v2 AS t WHERE t.queue_id = new.queue_id ORDER BY t.id DESC LIMIT 1 OFFSET 10);
END;

-- Both documents are JSON that only the push dispatcher reads.
CREATE TABLE pushes_v2 (
    queue_id INTEGER PRIMARY KEY,
    settings TEXT NOT NULL,
    status   TEXT NOT NULL
) STRICT;
