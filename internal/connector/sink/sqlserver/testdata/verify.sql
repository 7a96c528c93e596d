set lock_timeout 5000;
select lower(convert(char(36), existing.[Id])), existing.[PersistVersion], existing.[PersistHash], existing.[OriginEntityCode], existing.[EntityType], existing.[Timestamp], existing.[name], convert(char(10), existing.[day], 23)
from openjson(@keys) with (id uniqueidentifier '$') as given
join [dbo].[customers] as existing on existing.[Id] = given.id
option (loop join, force order);
-- @keys: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
go

set lock_timeout 5000;
select lower(convert(char(36), existing.[EntityId])), existing.[Code], existing.[IsDataPartOriginEntityCode]
from openjson(@keys) with (id uniqueidentifier '$') as given
join [dbo].[customersCodes] as existing on existing.[EntityId] = given.id
option (loop join, force order);
-- @keys: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
go

set lock_timeout 5000;
select lower(convert(char(36), existing.[Id])), lower(convert(char(36), existing.[EntityId])), existing.[EdgeType], existing.[ToCode]
from openjson(@keys) with (id uniqueidentifier '$') as given
join [dbo].[customersOutgoingEdges] as existing on existing.[EntityId] = given.id
option (loop join, force order);
-- @keys: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
go

set lock_timeout 5000;
select lower(convert(char(36), existing.[EdgeId])), lower(convert(char(36), existing.[EntityId])), existing.[KeyName], existing.[Value]
from openjson(@keys) with (id uniqueidentifier '$') as given
join [dbo].[customersOutgoingEdgeProperties] as existing on existing.[EntityId] = given.id
option (loop join, force order);
-- @keys: ["35b65f33-a679-5e76-af3c-273ea349ede4"]
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  select 'hidden';
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersCodes]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersCodes]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersCodes])
  select 'hidden';
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersOutgoingEdges]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersOutgoingEdges]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersOutgoingEdges])
  select 'hidden';
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customersOutgoingEdgeProperties]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customersOutgoingEdgeProperties]') and p.index_id < 2) > (select count_big(*) from [dbo].[customersOutgoingEdgeProperties])
  select 'hidden';
go

set lock_timeout 5000;
declare @from uniqueidentifier = convert(char(36), @after);
select top (100) lower(convert(char(36), ids.id)) from (
  select id from (select distinct top (100) [Id] as id from [dbo].[customers] where [Id] >= @from order by [Id]) as page
  union
  select id from (select distinct top (100) [EntityId] as id from [dbo].[customersCodes] where [EntityId] >= @from order by [EntityId]) as page
  union
  select id from (select distinct top (100) [EntityId] as id from [dbo].[customersOutgoingEdges] where [EntityId] >= @from order by [EntityId]) as page
  union
  select id from (select distinct top (100) [EntityId] as id from [dbo].[customersOutgoingEdgeProperties] where [EntityId] >= @from order by [EntityId]) as page) as ids order by ids.id;
-- @after: 00000000-0000-0000-0000-000000000000
go

set lock_timeout 5000;
declare @from uniqueidentifier = convert(char(36), @after);
select top (100) lower(convert(char(36), ids.id)) from (
  select id from (select distinct top (100) [Id] as id from [dbo].[customers] where [Id] > @from order by [Id]) as page
  union
  select id from (select distinct top (100) [EntityId] as id from [dbo].[customersCodes] where [EntityId] > @from order by [EntityId]) as page
  union
  select id from (select distinct top (100) [EntityId] as id from [dbo].[customersOutgoingEdges] where [EntityId] > @from order by [EntityId]) as page
  union
  select id from (select distinct top (100) [EntityId] as id from [dbo].[customersOutgoingEdgeProperties] where [EntityId] > @from order by [EntityId]) as page) as ids order by ids.id;
-- @after: 35b65f33-a679-5e76-af3c-273ea349ede4
