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
if exists (select 1 from [dbo].[sluice_checkpoint] where container = @key) and exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key)
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
exec sp_executesql @sql3;
exec sp_executesql @sql4;
exec sp_executesql @sql5;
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
-- @sql2: create table [dbo].[customers] (
--     [Id] uniqueidentifier not null,
--     [PersistVersion] int not null,
--     [PersistHash] char(24) not null,
--     [OriginEntityCode] nvarchar(1024) not null,
--     [EntityType] nvarchar(1024) not null,
--     [Timestamp] datetimeoffset(7) not null,
--     [it's 東京; --] nvarchar(max) null,
--     [n] bigint null,
--     [amount] decimal(38,10) null,
--     [ok] bit null,
--     [day] date null,
--     [at] datetimeoffset(7) null,
--     [more] nvarchar(max) null,
--     primary key ([Id]));
-- @sql3: create table [dbo].[customersCodes] (
--     [EntityId] uniqueidentifier not null,
--     [Code] nvarchar(1024) not null,
--     [IsDataPartOriginEntityCode] bit not null,
--     [Ordinal] int not null,
--     primary key ([EntityId], [Ordinal]));
-- @sql4: create table [dbo].[customersOutgoingEdges] (
--     [Id] uniqueidentifier not null,
--     [EntityId] uniqueidentifier not null,
--     [EdgeType] nvarchar(1024) not null,
--     [ToCode] nvarchar(1024) not null,
--     primary key ([EntityId], [Id]));
-- @sql5: create table [dbo].[customersOutgoingEdgeProperties] (
--     [EdgeId] uniqueidentifier not null,
--     [EntityId] uniqueidentifier not null,
--     [KeyName] nvarchar(1024) not null,
--     [Value] nvarchar(max) not null,
--     [Ordinal] int not null,
--     primary key ([EntityId], [EdgeId], [Ordinal]));
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: in place
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[customersOutgoingEdges]"},{"place":3,"name":"[dbo].[customersOutgoingEdgeProperties]"},{"place":4,"name":"[dbo].[customers]"},{"place":5,"name":"[dbo].[customersCodes]"},{"place":6,"name":"[dbo].[customersOutgoingEdges]"},{"place":7,"name":"[dbo].[customersOutgoingEdgeProperties]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","it's 東京; --","n","amount","ok","day","at","more"]},"customersCodes":{"mode":"synchronized","columns":["EntityId","Code","IsDataPartOriginEntityCode","Ordinal"]},"customersOutgoingEdgeProperties":{"mode":"synchronized","columns":["EdgeId","EntityId","KeyName","Value","Ordinal"]},"customersOutgoingEdges":{"mode":"synchronized","columns":["Id","EntityId","EdgeType","ToCode"]}}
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
insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [it's 東京; --], [n], [amount], [ok], [day], [at], [more])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [it's 東京; --], [n], [amount], [ok], [day], [at], [more]
from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [it's 東京; --] nvarchar(max) '$.c6',
  [n] bigint '$.c7',
  [amount] decimal(38,10) '$.c8',
  [ok] bit '$.c9',
  [day] date '$.c10',
  [at] datetimeoffset(7) '$.c11',
  [more] nvarchar(max) '$.c12') as given;
insert into [dbo].[customersCodes] ([EntityId], [Code], [IsDataPartOriginEntityCode], [Ordinal])
select [EntityId], [Code], [IsDataPartOriginEntityCode], [Ordinal]
from openjson(@batch, '$.r1') with (
  [EntityId] uniqueidentifier '$.c0',
  [Code] nvarchar(1024) '$.c1',
  [IsDataPartOriginEntityCode] bit '$.c2',
  [Ordinal] int '$.c3') as given;
insert into [dbo].[customersOutgoingEdges] ([Id], [EntityId], [EdgeType], [ToCode])
select [Id], [EntityId], [EdgeType], [ToCode]
from openjson(@batch, '$.r2') with (
  [Id] uniqueidentifier '$.c0',
  [EntityId] uniqueidentifier '$.c1',
  [EdgeType] nvarchar(1024) '$.c2',
  [ToCode] nvarchar(1024) '$.c3') as given;
insert into [dbo].[customersOutgoingEdgeProperties] ([EdgeId], [EntityId], [KeyName], [Value], [Ordinal])
select [EdgeId], [EntityId], [KeyName], [Value], [Ordinal]
from openjson(@batch, '$.r3') with (
  [EdgeId] uniqueidentifier '$.c0',
  [EntityId] uniqueidentifier '$.c1',
  [KeyName] nvarchar(1024) '$.c2',
  [Value] nvarchar(max) '$.c3',
  [Ordinal] int '$.c4') as given;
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
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[customersOutgoingEdgeProperties]"},{"place":3,"name":"[dbo].[customersOutgoingEdges]"}]
-- @batch: {"r0":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"Łódź 🏭","c7":"9007199254740993","c8":"19.9","c9":"true","c10":"0001-01-01","c11":"9999-12-31T23:59:59.9999999Z","c12":"{\"a\":1}"}],"r1":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"/Customer#crm:ab1","c2":"true","c3":"0"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"/Customer#crm:AB1","c2":"false","c3":"1"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"/Customer#crm:ab1 ","c2":"false","c3":"2"}],"r2":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"35b65f33-a679-5e76-af3c-273ea349ede4","c2":"/Knows","c3":"/Customer#crm:x"}],"r3":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"35b65f33-a679-5e76-af3c-273ea349ede4","c2":"role","c3":"","c4":"0"},{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"35b65f33-a679-5e76-af3c-273ea349ede4","c2":"since","c3":"2020","c4":"1"}]}
-- @token: step 2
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
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;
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
-- @seen_owner: owner
-- @seen_token: step 2
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[customersOutgoingEdgeProperties]"},{"place":3,"name":"[dbo].[customersOutgoingEdges]"}]
-- @owner: owner
-- @token: step 3
-- @load_id: 
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[customersOutgoingEdgeProperties]"},{"place":3,"name":"[dbo].[customersOutgoingEdges]"}]
