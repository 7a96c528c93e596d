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
declare @records table (
  [Id] uniqueidentifier not null,
  [PersistVersion] int not null,
  [PersistHash] char(24) not null,
  [OriginEntityCode] nvarchar(1024) not null,
  [EntityType] nvarchar(1024) not null,
  [Timestamp] datetimeoffset(7) not null,
  [name] nvarchar(max) null);
insert into @records select * from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [name] nvarchar(max) '$.c6');
update existing set [PersistVersion] = given.[PersistVersion], [PersistHash] = given.[PersistHash], [OriginEntityCode] = given.[OriginEntityCode], [EntityType] = given.[EntityType], [Timestamp] = given.[Timestamp], [name] = given.[name]
from [dbo].[customers] as existing join @records as given on existing.[Id] = given.[Id];
insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name]
from @records as given
where not exists (select 1 from [dbo].[customers] as existing where existing.[Id] = given.[Id]);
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
-- @seen_token: 
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"}]
-- @batch: {"r0":[{"c0":"0f443162-a7b1-54c6-977f-cca1b1a128bb","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:c","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2"},{"c0":"19e19944-6a22-5469-a79d-fddca30fad12","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:b","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"1"}]}
-- @token: step 1
go

if @@trancount > 0 rollback transaction;
go

set lock_timeout 5000;
select 'claim', [sluice: place in the batch], [sluice: value is wanted], dense_rank() over (order by [name]) from (
select given.[sluice: place in the batch], 0 as [sluice: value is wanted], existing.[name] from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [name] nvarchar(max) '$.c6',
  [sluice: place in the batch] int '$.c7') as given join [dbo].[customers] as existing on existing.[Id] = given.[Id]
union all
select given.[sluice: place in the batch], 1, given.[name] collate Polish_CI_AS from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [name] nvarchar(max) '$.c6',
  [sluice: place in the batch] int '$.c7') as given left join [dbo].[customers] as existing on existing.[Id] = given.[Id]) as claims
where ([name] IS NOT NULL);
-- @batch: {"r0":[{"c0":"0f443162-a7b1-54c6-977f-cca1b1a128bb","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:c","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2","c7":"0"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2","c7":"1"},{"c0":"19e19944-6a22-5469-a79d-fddca30fad12","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:b","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"1","c7":"2"}]}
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
declare @records table (
  [Id] uniqueidentifier not null,
  [PersistVersion] int not null,
  [PersistHash] char(24) not null,
  [OriginEntityCode] nvarchar(1024) not null,
  [EntityType] nvarchar(1024) not null,
  [Timestamp] datetimeoffset(7) not null,
  [name] nvarchar(max) null);
insert into @records select * from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [name] nvarchar(max) '$.c6');
update existing set [PersistVersion] = given.[PersistVersion], [PersistHash] = given.[PersistHash], [OriginEntityCode] = given.[OriginEntityCode], [EntityType] = given.[EntityType], [Timestamp] = given.[Timestamp], [name] = given.[name]
from [dbo].[customers] as existing join @records as given on existing.[Id] = given.[Id];
insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name]
from @records as given
where not exists (select 1 from [dbo].[customers] as existing where existing.[Id] = given.[Id]);

rollback transaction;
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
-- @batch: {"r0":[{"c0":"19e19944-6a22-5469-a79d-fddca30fad12","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:b","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"1"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2"},{"c0":"0f443162-a7b1-54c6-977f-cca1b1a128bb","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:c","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2"}]}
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
declare @records table (
  [Id] uniqueidentifier not null,
  [PersistVersion] int not null,
  [PersistHash] char(24) not null,
  [OriginEntityCode] nvarchar(1024) not null,
  [EntityType] nvarchar(1024) not null,
  [Timestamp] datetimeoffset(7) not null,
  [name] nvarchar(max) null);
insert into @records select * from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [name] nvarchar(max) '$.c6');
update existing set [PersistVersion] = given.[PersistVersion], [PersistHash] = given.[PersistHash], [OriginEntityCode] = given.[OriginEntityCode], [EntityType] = given.[EntityType], [Timestamp] = given.[Timestamp], [name] = given.[name]
from [dbo].[customers] as existing join @records as given on existing.[Id] = given.[Id];
insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name]
from @records as given
where not exists (select 1 from [dbo].[customers] as existing where existing.[Id] = given.[Id]);

rollback transaction;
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
-- @batch: {"r0":[{"c0":"19e19944-6a22-5469-a79d-fddca30fad12","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:b","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"1"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"2"}]}
