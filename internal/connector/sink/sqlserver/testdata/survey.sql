set lock_timeout 5000;
select count_big(*) from [dbo].[customers];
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

set lock_timeout 5000;
select distinct 'uses', v.name, quotename(c.referenced_minor_name), objectproperty(v.object_id, 'IsSchemaBound')
from sys.dm_sql_referencing_entities(@table, 'OBJECT') r
join sys.views v on v.object_id = r.referencing_id
cross apply sys.dm_sql_referenced_entities(quotename(schema_name(v.schema_id)) + '.' + quotename(v.name), 'OBJECT') c
where c.referenced_id = object_id(@table) and c.referenced_minor_id > 0 and c.is_select_all = 0;
-- @table: [dbo].[customers]
