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
--     [ratio] float null,
--     [k] nvarchar(450) collate Latin1_General_BIN2 not null,
--     [n] bigint not null,
--     primary key ([k], [n]));
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: in place
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customers]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["ratio","k","n"]}}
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
  [k] nvarchar(450) '$.c0',
  [n] bigint '$.c1') as given
  where not exists (select 1 from [dbo].[customers] as existing where existing.[k] = given.[k] collate Latin1_General_BIN2 and existing.[n] = given.[n]))
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  throw 758304, N'table "customers" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customers] as existing
join openjson(@batch, '$.r0') with (
  [k] nvarchar(450) '$.c0',
  [n] bigint '$.c1') as given on existing.[k] = given.[k] collate Latin1_General_BIN2 and existing.[n] = given.[n];
declare @records table (
  [ratio] float null,
  [k] nvarchar(450) collate Latin1_General_BIN2 not null,
  [n] bigint not null);
insert into @records select * from openjson(@batch, '$.r1') with (
  [ratio] float '$.c0',
  [k] nvarchar(450) '$.c1',
  [n] bigint '$.c2');
update existing set [ratio] = given.[ratio]
from [dbo].[customers] as existing join @records as given on existing.[k] = given.[k] collate Latin1_General_BIN2 and existing.[n] = given.[n];
insert into [dbo].[customers] ([ratio], [k], [n])
select [ratio], [k], [n]
from @records as given
where not exists (select 1 from [dbo].[customers] as existing where existing.[k] = given.[k] collate Latin1_General_BIN2 and existing.[n] = given.[n]);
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
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"}]
-- @batch: {"r0":[{"c0":"AB1","c1":"1"}],"r1":[{"c0":"1e-07","c1":"ab1","c2":"1"}]}
-- @token: step 2
