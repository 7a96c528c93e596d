set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

if object_id(@checkpoint) is null create table [dbo].[sluice_checkpoint] (
  container nvarchar(128) collate Latin1_General_BIN2 not null primary key,
  owner nvarchar(64) collate Latin1_General_BIN2 not null,
  token nvarchar(max) collate Latin1_General_BIN2 not null,
  load_id nvarchar(64) not null,
  load_method nvarchar(16) not null);
if object_id(@owned) is null create table [dbo].[sluice_checkpoint_tables] (
  container nvarchar(128) collate Latin1_General_BIN2 not null,
  table_id int not null,
  primary key (container, table_id));
if object_id(@noted) is null create table [dbo].[sluice_checkpoint_notes] (
  container nvarchar(128) collate Latin1_General_BIN2 not null primary key,
  notes nvarchar(max) not null);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice af90cb80903b3e971b04a176
-- @checkpoint: [dbo].[sluice_checkpoint]
-- @owned: [dbo].[sluice_checkpoint_tables]
-- @noted: [dbo].[sluice_checkpoint_notes]
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;
insert into [dbo].[sluice_checkpoint_notes] (container, notes) values (@key, @notes);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @seen_owner: owner
-- @seen_token: 
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"}]
-- @sql2: create table [dbo].[sluice_load_21eb2153dd1483cd67a621fb] (
--     [Id] uniqueidentifier not null,
--     [PersistVersion] int null,
--     [PersistHash] char(24) null,
--     [OriginEntityCode] nvarchar(1024) null,
--     [EntityType] nvarchar(1024) null,
--     [Timestamp] datetimeoffset(7) not null,
--     [ChangeType] nvarchar(16) not null,
--     [Sequence] bigint not null,
--     [EventId] uniqueidentifier not null,
--     primary key ([EventId]));
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: replace
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"}]
-- @notes: {"customers":{"mode":"event_log","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","ChangeType","Sequence","EventId"]}}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
insert into [dbo].[sluice_load_21eb2153dd1483cd67a621fb] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [ChangeType], [Sequence], [EventId])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [ChangeType], [Sequence], [EventId]
from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [ChangeType] nvarchar(16) '$.c6',
  [Sequence] bigint '$.c7',
  [EventId] uniqueidentifier '$.c8') as given
where not exists (select 1 from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as existing where existing.[EventId] = given.[EventId]);
update [dbo].[sluice_checkpoint] set token = @token where container = @key;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @seen_owner: owner
-- @seen_token: step 1
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"}]
-- @batch: {"r0":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"Insert","c7":"1","c8":"00000000-0000-0000-0000-000000000001"}]}
-- @token: step 2
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  select 'hidden';
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
exec sp_executesql @sql3;
exec sp_executesql @sql4;
exec sp_executesql @sql5;
drop table [dbo].[sluice_load_21eb2153dd1483cd67a621fb];
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;
insert into [dbo].[sluice_checkpoint_notes] (container, notes) values (@key, @notes);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @seen_owner: owner
-- @seen_token: step 2
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"}]
-- @sql2: delete existing from [dbo].[customers] as existing with (tablockx);
--   if exists (select 1 from [dbo].[customers] as existing with (tablockx))
--     throw 758304, N'an INSTEAD OF trigger of table "customers" lets a row''s deletion have no effect; change or drop the trigger', 1;
-- @sql3: alter table [dbo].[customers] alter column [PersistVersion] int null;
--   alter table [dbo].[customers] alter column [PersistHash] char(24) null;
--   alter table [dbo].[customers] alter column [OriginEntityCode] nvarchar(1024) null;
--   alter table [dbo].[customers] alter column [EntityType] nvarchar(1024) null;
-- @sql4: insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [ChangeType], [Sequence], [EventId])
--   select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [ChangeType], [Sequence], [EventId]
--   from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given;
-- @sql5: if exists (select given.[EventId] from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given
--     except select existing.[EventId] from [dbo].[customers] as existing join [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given on existing.[EventId] = given.[EventId])
--     throw 758304, N'an INSTEAD OF trigger of table "customers" lets a row''s insertion or update have no effect; change or drop the trigger', 1;
-- @owner: owner
-- @token: step 3
-- @load_id: 
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[customers]"}]
-- @notes: {"customers":{"mode":"event_log","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","ChangeType","Sequence","EventId"]}}
