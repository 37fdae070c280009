-- A store of format 1, after one synthetic message was kept and then dragged to Junk.
BEGIN TRANSACTION;
CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    login TEXT NOT NULL,
    contacted_at REAL NOT NULL DEFAULT 0,
    surveyed INTEGER NOT NULL DEFAULT 0,
    last_pass_at REAL NOT NULL DEFAULT 0,
    clock_lag REAL NOT NULL DEFAULT 0,
    fault TEXT NOT NULL DEFAULT '',
    digest_from REAL NOT NULL DEFAULT 0,
    pending_digest INTEGER NOT NULL DEFAULT 0,
    UNIQUE (name, login)
);
INSERT INTO "accounts" VALUES(1,'home','me at 127.0.0.1',1.79910578047550129892e+09,0,1.79910578054480147359e+09,0.0,'',0.0,0);
CREATE TABLE correspondence (
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    digest TEXT NOT NULL,  -- of an address written to, or of a sent message's Message-ID
    PRIMARY KEY (account, digest)
) WITHOUT ROWID;
CREATE TABLE folders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    uidvalidity INTEGER NOT NULL,
    uidnext INTEGER NOT NULL,
    size INTEGER NOT NULL,
    modseq INTEGER NOT NULL,
    looked_at REAL NOT NULL,
    scanned_at REAL NOT NULL,
    newest_at REAL NOT NULL,
    UNIQUE (account, name)
);
INSERT INTO "folders" VALUES(1,1,'INBOX','inbox',1799105780,2,0,3,1.79910578053419613841e+09,1.79910578047550129892e+09,1799105780.0);
INSERT INTO "folders" VALUES(2,1,'Junk','junk',1799105781,2,1,2,1.79910578053419613841e+09,1.79910578047550129892e+09,0.0);
INSERT INTO "folders" VALUES(3,1,'Trash','trash',1799105782,1,0,1,1.79910578053419613841e+09,1.79910578047550129892e+09,0.0);
INSERT INTO "folders" VALUES(4,1,'Sent','sent',1799105783,1,0,1,1.79910578053419613841e+09,1.79910578047550129892e+09,0.0);
INSERT INTO "folders" VALUES(5,1,'Archive','filing',1799105784,1,0,1,1.79910578053419613841e+09,1.79910578047550129892e+09,0.0);
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    message INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    at REAL NOT NULL,
    sender TEXT NOT NULL,
    subject TEXT NOT NULL,
    folder TEXT NOT NULL,
    score REAL NOT NULL,
    verdict TEXT NOT NULL,
    action TEXT NOT NULL,
    rule TEXT NOT NULL,
    reasons BLOB NOT NULL
);
INSERT INTO "history" VALUES(1,1,1,'0ea22422f2ab6575be9af2d70b7534f1',1.79910578049751544e+09,'Sales <a@shop.example>','Cheap pills','INBOX',0.5,'unsure','kept','too few lessons',X'000000000000000000000000000000800000000000000000');
INSERT INTO "history" VALUES(2,1,1,'0ea22422f2ab6575be9af2d70b7534f1',1.79910578053419613841e+09,'Sales <a@shop.example>','Cheap pills','Junk',0.5,'unsure','learnt spam','move',X'000000000000000000000000000000800000000000000000');
CREATE TABLE intents (
    place INTEGER PRIMARY KEY,  -- no reference: the intent outlives the place it moves from
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    target TEXT NOT NULL,
    to_junk INTEGER NOT NULL,
    size INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    copy INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    is_spam INTEGER NOT NULL,
    origin TEXT NOT NULL,
    taught_at REAL NOT NULL,
    added INTEGER NOT NULL,  -- revision
    removed INTEGER,  -- revision. The row stays until a fit no longer counts it.
    sender TEXT NOT NULL,  -- a digest of the address
    tokens BLOB NOT NULL  -- sorted little-endian uint32 hashes
);
INSERT INTO "lessons" VALUES(1,'shared','0ea22422f2ab6575be9af2d70b7534f1',1,'move',1.79910578054316329949e+09,1,NULL,'d57d570c5b4fd708',X'775F2C096AD9010F45DC6B15983DFB1E75F0F320845C4A243AAA5132EF62753CA9BF4F4445777B4889CCD753CAB862648E13A066773C176877B560680D9ACC6897AD216998DCAC6968ECBF6CEC9CE66C25F8F06CC5554F6DBBA6DE6DEC076A70B3140F759EEE3A7A05FACA7AF952ED7CF70DB07ED3881FA50A1625A9C5B1C7AA7A002BAC16C860AC2290ABAC');
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    stamp TEXT NOT NULL,
    server_id TEXT NOT NULL,
    message_id TEXT NOT NULL,  -- a digest, as is the subject
    subject TEXT NOT NULL,
    sender TEXT NOT NULL,
    source TEXT NOT NULL,  -- its list, or else its sender
    received_at REAL NOT NULL,
    side TEXT NOT NULL,
    exempt INTEGER NOT NULL,
    own_writing INTEGER NOT NULL,
    acted INTEGER NOT NULL,
    rescued INTEGER NOT NULL,
    keyword TEXT NOT NULL,
    read_at REAL NOT NULL,
    left_at REAL NOT NULL,
    turned_at REAL NOT NULL,
    held_at REAL NOT NULL,
    taught TEXT NOT NULL,
    taught_at REAL NOT NULL,
    task TEXT NOT NULL,
    owes_lesson INTEGER NOT NULL,
    owed_keyword TEXT NOT NULL
);
INSERT INTO "messages" VALUES(1,1,'0ea22422f2ab6575be9af2d70b7534f1','','','3ccf2ca4cc450aea','fcf0d6a7516a3b11','d57d570c5b4fd708','d57d570c5b4fd708',1799105780.0,'junk',0,0,0,0,'',0.0,0.0,0.0,0.0,'spam move',1.79910578053419613841e+09,'',0,'');
CREATE TABLE models (
    name TEXT PRIMARY KEY,
    lineage INTEGER NOT NULL,  -- ties a model file to these lessons
    revision INTEGER NOT NULL DEFAULT 0,  -- rises with each change of lessons
    fitted_revision INTEGER NOT NULL DEFAULT 0,
    refused_revision INTEGER NOT NULL DEFAULT 0,
    refusal TEXT NOT NULL DEFAULT ''
);
INSERT INTO "models" VALUES('shared',250235442614098,1,0,0,'');
CREATE TABLE places (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    folder INTEGER NOT NULL REFERENCES folders ON DELETE CASCADE,
    uid INTEGER NOT NULL,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    flags TEXT NOT NULL,
    size INTEGER NOT NULL,
    after_junk REAL NOT NULL DEFAULT 0,
    UNIQUE (folder, uid)
);
INSERT INTO "places" VALUES(2,2,1,1,'',119,0.0);
CREATE TABLE spellings (
    model TEXT NOT NULL,
    token INTEGER NOT NULL,
    spelling TEXT NOT NULL,
    PRIMARY KEY (model, token)
) WITHOUT ROWID;
CREATE UNIQUE INDEX lessons_in_force ON lessons (model, fingerprint) WHERE removed IS NULL;
CREATE INDEX lessons_by_class ON lessons (model, is_spam) WHERE removed IS NULL;
CREATE INDEX lessons_added ON lessons (model, added);
CREATE INDEX lessons_removed ON lessons (model, removed) WHERE removed IS NOT NULL;
CREATE INDEX lessons_spam_senders ON lessons (model, sender) WHERE is_spam AND removed IS NULL;
CREATE INDEX messages_by_fingerprint ON messages (account, fingerprint);
CREATE INDEX messages_by_server_id ON messages (account, server_id) WHERE server_id != '';
CREATE INDEX messages_with_work ON messages (account)
    WHERE task != '' OR owes_lesson OR owed_keyword != '';
CREATE INDEX messages_left ON messages (account, left_at) WHERE left_at > 0;
CREATE INDEX messages_held ON messages (account) WHERE held_at > 0;
CREATE INDEX places_by_message ON places (message);
CREATE INDEX places_after_junk ON places (message) WHERE after_junk;
CREATE INDEX intents_by_message ON intents (message);
CREATE INDEX history_by_time ON history (at);
CREATE INDEX history_by_fingerprint ON history (fingerprint);
CREATE INDEX history_by_message ON history (message);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('accounts',1);
INSERT INTO "sqlite_sequence" VALUES('folders',5);
INSERT INTO "sqlite_sequence" VALUES('messages',1);
INSERT INTO "sqlite_sequence" VALUES('places',2);
COMMIT;
PRAGMA user_version = 1;
