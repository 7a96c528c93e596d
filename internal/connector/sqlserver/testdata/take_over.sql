set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another step has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
select 'object', place, object_id(name), object_id(name, 'U')
from openjson(@tables) with (place int, name nvarchar(1000)) where object_id(name) is not null;
if object_id(@checkpoint) is not null and object_id(@owned) is not null
begin
  select 'checkpoint', owner, token, load_id, load_method from [dbo].[sluice_checkpoint] where container = @key;
  select 'owned', table_id from [dbo].[sluice_checkpoint_tables] where container = @key;
end;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @checkpoint: [dbo].[sluice_checkpoint]
-- @owned: [dbo].[sluice_checkpoint_tables]
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[customersCodes]"},{"place":3,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbCodes]"},{"place":4,"name":"[dbo].[customersOutgoingEdges]"},{"place":5,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbOutgoingEdges]"},{"place":6,"name":"[dbo].[customersOutgoingEdgeProperties]"},{"place":7,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbOutgoingEdgeProperties]"},{"place":8,"name":"[dbo].[customersIncomingEdges]"},{"place":9,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbIncomingEdges]"},{"place":10,"name":"[dbo].[customersIncomingEdgeProperties]"},{"place":11,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbIncomingEdgeProperties]"}]
go

set lock_timeout 5000;
declare @id int = object_id(@table);
select 'column', c.name, type_name(c.user_type_id), c.max_length, c.precision, c.scale, c.is_nullable, c.collation_name,
  c.is_identity, c.is_computed, c.generated_always_type, object_name(c.default_object_id)
from sys.columns c where c.object_id = @id order by c.column_id;
select 'index', i.name, i.is_primary_key, i.filter_definition, c.name
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_unique = 1 and i.is_disabled = 0 order by i.index_id, k.key_ordinal;
select 'check', definition from sys.check_constraints where parent_object_id = @id and is_disabled = 0 order by name;
select top (1) 'referenced' from sys.foreign_keys where referenced_object_id = @id;
-- @table: [dbo].[customers]
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another step has held this table for 5 s.', 1;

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

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice af90cb80903b3e971b04a176
-- @checkpoint: [dbo].[sluice_checkpoint]
-- @owned: [dbo].[sluice_checkpoint_tables]
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another step has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if exists (select 1 from [dbo].[sluice_checkpoint] where container = @key) and exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key)
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
exec sp_executesql @sql3;
exec sp_executesql @sql4;
exec sp_executesql @sql5;
exec sp_executesql @sql6;
exec sp_executesql @sql7;
exec sp_executesql @sql8;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @sql2: delete from [dbo].[customers] with (tablockx);
-- @sql3: alter table [dbo].[customers] drop constraint [PK_theirs];
-- @sql4: alter table [dbo].[customers] add [sluice placeholder] bit null;
-- @sql5: alter table [dbo].[customers] drop column [Id];
-- @sql6: alter table [dbo].[customers] add
--     [Id] uniqueidentifier not null,
--     [PersistVersion] int not null,
--     [PersistHash] char(24) not null,
--     [OriginEntityCode] nvarchar(1024) not null,
--     [EntityType] nvarchar(1024) not null,
--     [Timestamp] datetimeoffset(7) not null;
-- @sql7: alter table [dbo].[customers] drop column [sluice placeholder];
-- @sql8: alter table [dbo].[customers] add primary key ([Id]);
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: in place
-- @tables: [{"place":0,"name":"[dbo].[customers]"}]
