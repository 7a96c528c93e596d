-- +goose Up

-- The keys that give records their names and edges now. key_role, in contrast, keeps every role that a key ever had.
-- Servers cache this table, so a change to it also changes record_log.vocabulary_stamp.
create table key_rule (
    entity_type text collate "C",
    origin      text collate "C",
    folded_key  text collate "C",
    -- Both are empty if the key gives the name.
    edge_type   text collate "C",
    -- The entity type and origin of the edge's far end: /Employee#import.
    far_scope   text collate "C",
    primary key (entity_type, origin, folded_key, edge_type, far_scope)
);
