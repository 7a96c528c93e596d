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
exec sp_executesql @sql3;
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
--     [PersistVersion] int not null,
--     [PersistHash] char(24) not null,
--     [OriginEntityCode] nvarchar(1024) not null,
--     [EntityType] nvarchar(1024) not null,
--     [Timestamp] datetimeoffset(7) not null,
--     [label] nvarchar(max) null,
--     primary key ([Id]));
-- @sql3: create table [dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving] (
--     [Id] uniqueidentifier not null);
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: patch
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","name"]}}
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
insert into [dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving] ([Id])
select [Id]
from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0') as given;
delete existing from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as existing
join openjson(@batch, '$.r1') with (
  [Id] uniqueidentifier '$.c0') as given on existing.[Id] = given.[Id];
insert into [dbo].[sluice_load_21eb2153dd1483cd67a621fb] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [label])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [label]
from openjson(@batch, '$.r2') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [label] nvarchar(max) '$.c6') as given;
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
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving]"}]
-- @batch: {"r0":[{"c0":"19e19944-6a22-5469-a79d-fddca30fad12"}],"r1":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4"}],"r2":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"Ada"}]}
-- @token: step 2
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  select 'hidden';
go

set lock_timeout 5000;
select 'view', schema_name(v.schema_id), v.name,
  has_perms_by_name(quotename(schema_name(v.schema_id)) + '.' + quotename(v.name), 'OBJECT', 'ALTER'), user_name()
from sys.dm_sql_referencing_entities(@table, 'OBJECT') r
join sys.views v on v.object_id = r.referencing_id
where objectproperty(v.object_id, 'IsSchemaBound') = 0
order by v.object_id;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0 select 'unseen', user_name();
-- @table: [dbo].[customers]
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
drop table [dbo].[sluice_load_21eb2153dd1483cd67a621fb];
drop table [dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving];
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
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving]"}]
-- @sql2: exec sp_rename N'[dbo].[customers].[name]', N'label', 'COLUMN';
-- @sql3: delete existing from [dbo].[customers] as existing with (tablockx)
--   where not exists (select 1 from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given where existing.[Id] = given.[Id])
--     and existing.[Id] in (select [Id] from [dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving] union all select [Id] from [dbo].[sluice_load_21eb2153dd1483cd67a621fb]);
-- @sql4: update existing set [PersistVersion] = given.[PersistVersion], [PersistHash] = given.[PersistHash], [OriginEntityCode] = given.[OriginEntityCode], [EntityType] = given.[EntityType], [Timestamp] = given.[Timestamp], [label] = given.[label]
--   from [dbo].[customers] as existing join [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given on existing.[Id] = given.[Id];
--   insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [label])
--   select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [label]
--   from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given
--   where not exists (select 1 from [dbo].[customers] as existing where existing.[Id] = given.[Id]);
-- @owner: owner
-- @token: step 3
-- @load_id: 
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving]"},{"place":3,"name":"[dbo].[customers]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","label"]}}
