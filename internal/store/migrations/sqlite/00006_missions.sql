-- +goose Up
CREATE TABLE missions (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  slug TEXT NOT NULL UNIQUE,
  title TEXT NOT NULL,
  category TEXT NOT NULL,
  text TEXT NOT NULL,
  deliverable TEXT NOT NULL,
  criteria TEXT NOT NULL,
  category_key TEXT NOT NULL,
  publisher TEXT NOT NULL,
  work_id TEXT NOT NULL,
  status TEXT NOT NULL,
  claim TEXT,
  review TEXT,
  lapses_at INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);

CREATE VIRTUAL TABLE mission_search USING fts5 (
  title, text, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);

-- +goose StatementBegin
CREATE TRIGGER mission_added AFTER INSERT ON missions BEGIN
  INSERT INTO mission_search (rowid, title, text) VALUES (new.seq, new.title, new.text);
END;
-- +goose StatementEnd
