set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

if not exists (select 1 from [dbo].[customers] where [Id] in (select id from openjson(@ids0) with (id uniqueidentifier '$')))
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  throw 758304, N'table "customers" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customers] as existing where [Id] in (select id from openjson(@ids0) with (id uniqueidentifier '$'));
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersCodes]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersCodes]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersCodes])
  throw 758304, N'table "customersCodes" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customersCodes] as existing where [EntityId] in (select id from openjson(@ids1) with (id uniqueidentifier '$'));
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersOutgoingEdges]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersOutgoingEdges]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersOutgoingEdges])
  throw 758304, N'table "customersOutgoingEdges" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customersOutgoingEdges] as existing where [EntityId] in (select id from openjson(@ids2) with (id uniqueidentifier '$'));
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersOutgoingEdges]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersOutgoingEdges]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersOutgoingEdges])
  throw 758304, N'table "customersOutgoingEdges" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customersOutgoingEdges] as existing where [Id] in (select id from openjson(@ids3) with (id uniqueidentifier '$'));
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersOutgoingEdgeProperties]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersOutgoingEdgeProperties]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersOutgoingEdgeProperties])
  throw 758304, N'table "customersOutgoingEdgeProperties" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customersOutgoingEdgeProperties] as existing where [EntityId] in (select id from openjson(@ids4) with (id uniqueidentifier '$'));
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersOutgoingEdgeProperties]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersOutgoingEdgeProperties]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersOutgoingEdgeProperties])
  throw 758304, N'table "customersOutgoingEdgeProperties" has rows that Sluice cannot see; let its security policy''s filter pass Sluice''s user, or if it has no policy, grant that user view definition', 1;
delete existing from [dbo].[customersOutgoingEdgeProperties] as existing where [EdgeId] in (select id from openjson(@ids5) with (id uniqueidentifier '$'));

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @ids0: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
-- @ids1: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
-- @ids2: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
-- @ids3: ["19e19944-6a22-5469-a79d-fddca30fad12"]
-- @ids4: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
-- @ids5: ["19e19944-6a22-5469-a79d-fddca30fad12"]
