set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersCodes]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersCodes]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersCodes])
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
if exists (select 1 from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0') as given
  where not exists (select 1 from [dbo].[customers] as existing where existing.[Id] = given.[Id]))
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  throw 758304, N'table "customers" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customers] as existing
join openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0') as given on existing.[Id] = given.[Id];
if exists (select 1 from [dbo].[customers] as existing
join openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0') as given on existing.[Id] = given.[Id])
  throw 758304, N'an INSTEAD OF trigger of table "customers" lets a row''s deletion have no effect; change or drop the trigger', 1;
declare @records table (
  [Id] uniqueidentifier not null,
  [PersistVersion] int not null,
  [PersistHash] char(24) not null,
  [OriginEntityCode] nvarchar(1024) not null,
  [EntityType] nvarchar(1024) not null,
  [Timestamp] datetimeoffset(7) not null,
  [name] nvarchar(max) null);
insert into @records select * from openjson(@batch, '$.r1') with (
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
if exists (select given.[Id], given.[PersistHash] collate Latin1_General_BIN2 from @records as given
  except select existing.[Id], existing.[PersistHash] collate Latin1_General_BIN2 from [dbo].[customers] as existing join @records as given on existing.[Id] = given.[Id])
  throw 758304, N'an INSTEAD OF trigger of table "customers" lets a row''s insertion or update have no effect; change or drop the trigger', 1;
declare @recordsCodes table (
  [EntityId] uniqueidentifier not null,
  [Code] nvarchar(1024) not null,
  [IsDataPartOriginEntityCode] bit not null,
  [Ordinal] int not null);
insert into @recordsCodes select * from openjson(@batch, '$.r2') with (
  [EntityId] uniqueidentifier '$.c0',
  [Code] nvarchar(1024) '$.c1',
  [IsDataPartOriginEntityCode] bit '$.c2',
  [Ordinal] int '$.c3');
delete existing from [dbo].[customersCodes] as existing
join openjson(@batch, '$.r3') with (
  [EntityId] uniqueidentifier '$.c0') as given on existing.[EntityId] = given.[EntityId]
where not exists (select 1 from @recordsCodes as given where existing.[EntityId] = given.[EntityId] and existing.[Code] = given.[Code] collate Latin1_General_BIN2 and datalength(existing.[Code]) = datalength(given.[Code]));
if exists (select 1 from [dbo].[customersCodes] as existing
join openjson(@batch, '$.r3') with (
  [EntityId] uniqueidentifier '$.c0') as given on existing.[EntityId] = given.[EntityId]
where not exists (select 1 from @recordsCodes as given where existing.[EntityId] = given.[EntityId] and existing.[Code] = given.[Code] collate Latin1_General_BIN2 and datalength(existing.[Code]) = datalength(given.[Code])))
  throw 758304, N'an INSTEAD OF trigger of table "customersCodes" lets a row''s deletion have no effect; change or drop the trigger', 1;
update existing set [IsDataPartOriginEntityCode] = given.[IsDataPartOriginEntityCode], [Ordinal] = given.[Ordinal]
from [dbo].[customersCodes] as existing join @recordsCodes as given on existing.[EntityId] = given.[EntityId] and existing.[Code] = given.[Code] collate Latin1_General_BIN2 and datalength(existing.[Code]) = datalength(given.[Code]);
insert into [dbo].[customersCodes] ([EntityId], [Code], [IsDataPartOriginEntityCode], [Ordinal])
select [EntityId], [Code], [IsDataPartOriginEntityCode], [Ordinal]
from @recordsCodes as given
where not exists (select 1 from [dbo].[customersCodes] as existing where existing.[EntityId] = given.[EntityId] and existing.[Code] = given.[Code] collate Latin1_General_BIN2 and datalength(existing.[Code]) = datalength(given.[Code]));
if exists (select given.[EntityId], given.[Code] collate Latin1_General_BIN2, given.[IsDataPartOriginEntityCode], given.[Ordinal] from @recordsCodes as given
  except select existing.[EntityId], existing.[Code] collate Latin1_General_BIN2, existing.[IsDataPartOriginEntityCode], existing.[Ordinal] from [dbo].[customersCodes] as existing join @recordsCodes as given on existing.[EntityId] = given.[EntityId] and existing.[Ordinal] = given.[Ordinal])
  throw 758304, N'an INSTEAD OF trigger of table "customersCodes" lets a row''s insertion or update have no effect; change or drop the trigger', 1;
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
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"}]
-- @batch: {"r0":[{"c0":"19e19944-6a22-5469-a79d-fddca30fad12"}],"r1":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z","c6":"Ada"}],"r2":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"/Customer#crm:ab1","c2":"true","c3":"0"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"/Customer#crm:AB1","c2":"false","c3":"1"},{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"/Customer#crm:ab1 ","c2":"false","c3":"2"}],"r3":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4"},{"c0":"19e19944-6a22-5469-a79d-fddca30fad12"}]}
-- @token: step 1
