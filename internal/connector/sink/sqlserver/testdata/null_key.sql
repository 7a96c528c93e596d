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
-- @sql2: alter table [dbo].[customers] drop constraint [PK_customers];
-- @sql3: alter table [dbo].[customers] alter column [k] nvarchar(450) collate Latin1_General_BIN2 null;
-- @sql4: alter table [dbo].[customers] add unique ([k]);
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
  [k] nvarchar(450) collate Latin1_General_BIN2 null,
  [name] nvarchar(max) null);
insert into @records select * from openjson(@batch, '$.r0') with (
  [k] nvarchar(450) '$.c0',
  [name] nvarchar(max) '$.c1');
update existing set [name] = given.[name]
from [dbo].[customers] as existing join @records as given on (existing.[k] = given.[k] collate Latin1_General_BIN2 or existing.[k] is null and given.[k] is null);
insert into [dbo].[customers] ([k], [name])
select [k], [name]
from @records as given
where not exists (select 1 from [dbo].[customers] as existing where (existing.[k] = given.[k] collate Latin1_General_BIN2 or existing.[k] is null and given.[k] is null));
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
-- @batch: {"r0":[{"c1":"Ada"}]}
-- @token: step 1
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
  [k] nvarchar(450) '$.c0') as given
  where not exists (select 1 from [dbo].[customers] as existing where (existing.[k] = given.[k] collate Latin1_General_BIN2 or existing.[k] is null and given.[k] is null)))
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  throw 758304, N'table "customers" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customers] as existing
join openjson(@batch, '$.r0') with (
  [k] nvarchar(450) '$.c0') as given on (existing.[k] = given.[k] collate Latin1_General_BIN2 or existing.[k] is null and given.[k] is null);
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
-- @batch: {"r0":[{}]}
-- @token: step 2
