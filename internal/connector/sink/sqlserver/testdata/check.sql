select user_name(), schema_id(@schema), convert(nvarchar(128), databasepropertyex(db_name(), 'Updateability')),
  has_perms_by_name(quotename(db_name()), 'DATABASE', 'CREATE TABLE'),
  has_perms_by_name(quotename(@schema), 'SCHEMA', 'ALTER'),
  has_perms_by_name(quotename(@schema), 'SCHEMA', 'SELECT'),
  has_perms_by_name(quotename(@schema), 'SCHEMA', 'INSERT'),
  has_perms_by_name(quotename(@schema), 'SCHEMA', 'UPDATE'),
  has_perms_by_name(quotename(@schema), 'SCHEMA', 'DELETE');
-- @schema: dbo
go

select 'altered' from openjson(@batch) with (c0 nvarchar(max)) where len(c0) <> 1;
-- @batch: [{"c0":"\n"}]
