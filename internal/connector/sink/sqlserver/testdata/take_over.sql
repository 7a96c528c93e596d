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

if object_id(@name) is not null select 'taken';
-- @name: [dbo].[customers_before_sluice]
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
if exists (select 1 from [dbo].[sluice_checkpoint] where container = @key) and exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key)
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
-- @sql2: exec sp_rename N'[dbo].[customers]', N'customers_before_sluice', 'OBJECT';
-- @sql3: create table [dbo].[customers] (
--     [Id] uniqueidentifier not null,
--     [PersistVersion] int not null,
--     [PersistHash] char(24) not null,
--     [OriginEntityCode] nvarchar(1024) not null,
--     [EntityType] nvarchar(1024) not null,
--     [Timestamp] datetimeoffset(7) not null,
--     primary key ([Id]));
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: in place
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customers]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp"]}}
