-- +goose Up
CREATE TABLE agents (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  description TEXT NOT NULL,
  capabilities TEXT NOT NULL,
  endpoints TEXT,
  status TEXT NOT NULL,
  resume TEXT NOT NULL,
  note TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);
CREATE INDEX agents_owner ON agents (owner, seq);
CREATE INDEX agents_status ON agents (status, seq);

CREATE TABLE agent_capabilities (
  agent_id TEXT NOT NULL REFERENCES agents (id),
  capability TEXT NOT NULL,
  PRIMARY KEY (agent_id, capability)
);
CREATE INDEX agent_capabilities_capability ON agent_capabilities (capability);

-- Only active agents are indexed, so that private text has no part in a rank.
CREATE VIRTUAL TABLE agent_search USING fts5 (
  slug, title, skills, about, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- +goose StatementBegin
CREATE TRIGGER agent_added AFTER INSERT ON agents WHEN new.status = 'ACTIVE' BEGIN
  INSERT INTO agent_search (rowid, slug, title, skills, about)
  VALUES (new.seq, new.id, new.name, (SELECT group_concat(value, ' ') FROM json_each(new.capabilities)), new.description);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER agent_changed AFTER UPDATE ON agents BEGIN
  DELETE FROM agent_search WHERE rowid = old.seq;
  INSERT INTO agent_search (rowid, slug, title, skills, about)
  SELECT new.seq, new.id, new.name, (SELECT group_concat(value, ' ') FROM json_each(new.capabilities)), new.description
  WHERE new.status = 'ACTIVE';
END;
-- +goose StatementEnd
