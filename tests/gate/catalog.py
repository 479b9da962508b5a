"""Glue's calls on moto's store, with the rules that Glue has and moto lacks."""

import re
import time

from moto.glue.models import GlueBackend
from refusal import Refusal, invalid, missing

IAM_ONLY = [{"Principal": {"DataLakePrincipalIdentifier": "IAM_ALLOWED_PRINCIPALS"}, "Permissions": ["ALL"]}]


def folded(item, key="Name"):
    return item | {key: item[key].lower()}


def beside(entity, name):
    """What moto has no place for hangs on its object, and so goes when that does."""
    return vars(entity).setdefault(f"gate_{name}", {})


class Catalog:
    def __init__(self, region, account, controls):
        self.moto = GlueBackend(region, account)
        self.controls = controls

    def paged(self, key, items, request, show, most=100):
        page, more = self.controls.page(items, request, most)
        if "AttributesToGet" in request:
            return {key: [{"Name": show(item)["Name"]} for item in page]} | more
        return {key: [show(item) for item in page]} | more

    def database(self, name):
        """A link stands for its target, if that is in the same catalog."""
        database = self.moto.get_database(name.lower())
        target = database.input.get("TargetDatabase", {}).get("DatabaseName")
        return self.moto.databases.get(target, database)

    def table(self, request, key="TableName"):
        return self.moto.get_table(self.database(request["DatabaseName"]).name, request[key].lower())

    @staticmethod
    def show_database(database):
        shown = database.as_dict() | database.input
        return {key: value for key, value in shown.items() if value is not None}

    @staticmethod
    def database_input(request):
        item = folded(request["DatabaseInput"])
        if "TargetDatabase" not in item:
            return {"CreateTableDefaultPermissions": IAM_ONLY} | item
        if "Description" in item or "LocationUri" in item:
            raise invalid("A resource link can have no description and no location.")
        return item

    def CreateDatabase(self, request):
        item = self.database_input(request)
        self.moto.create_database(item["Name"], item)

    def UpdateDatabase(self, request):
        database, item = self.moto.get_database(request["Name"].lower()), self.database_input(request)
        if ("TargetDatabase" in item) != ("TargetDatabase" in database.input):
            raise invalid("A database and a resource link cannot be turned into each other.")
        self.moto.update_database(database.name, item)

    def DeleteDatabase(self, request):
        self.moto.delete_database(request["Name"].lower())

    def GetDatabase(self, request):
        return {"Database": self.show_database(self.moto.get_database(request["Name"].lower()))}

    def GetDatabases(self, request):
        return self.paged("DatabaseList", self.moto.get_databases(), request, self.show_database)

    def show_table(self, table):
        shown = {"Retention": 0, "IsRegisteredWithLakeFormation": False} | table.as_dict()
        target = shown.get("TargetTable", {})
        database = self.moto.databases.get(target.get("DatabaseName"))
        if database and target.get("Name") in database.tables:
            return database.tables[target["Name"]].as_dict() | shown
        return shown

    def CreateTable(self, request):
        item = folded(request["TableInput"])
        self.controls.admit_item(item["Name"])
        indexes = self.check_indexes(item, request.get("PartitionIndexes", []))
        table = self.moto.create_table(self.database(request["DatabaseName"]).name, item["Name"], item)
        beside(table, "indexes").update(indexes)

    def UpdateTable(self, request):
        item = folded(request["TableInput"])
        self.controls.admit_item(item.get("Owner"))
        table = self.table(request | item, "Name")
        version = table.as_dict()["VersionId"]
        if request.get("VersionId", version) != version:
            raise Refusal("ConcurrentModificationException", "Update table failed due to concurrent changes.")
        table.update(item)
        if request.get("SkipArchive"):
            table.delete_version(version)

    def DeleteTable(self, request):
        self.moto.delete_table(self.database(request["DatabaseName"]).name, request["Name"].lower())

    def GetTable(self, request):
        return {"Table": self.show_table(self.table(request, "Name"))}

    def GetTables(self, request):
        tables = self.database(request["DatabaseName"]).tables
        expression = request.get("Expression")
        if not expression:
            names = list(tables)
        elif re.fullmatch(r"[\w|]+", expression):
            names = [name for name in expression.split("|") if name in tables]
        else:
            names = [name for name in tables if re.fullmatch(expression, name)]
        return self.paged("TableList", names, request, lambda name: self.show_table(tables[name]))

    def GetTableVersions(self, request):
        table = self.table(request)
        return {"TableVersions": [{"Table": table.as_dict(v), "VersionId": v} for v in table.versions]}

    @staticmethod
    def check_indexes(table, indexes):
        types = {key["Name"]: key.get("Type", "") for key in table.get("PartitionKeys", [])}
        if len(indexes) > 3:
            raise Refusal("ResourceNumberLimitExceededException", "A table has at most 3 partition indexes.")
        for key in (key for index in indexes for key in index["Keys"]):
            if not re.fullmatch(
                r"string|(var)?char\(\d+\)|(tiny|small|big)?int|long|date", types.get(key, "")
            ):
                raise invalid(f"{key} is not a partition key of a type that can be indexed.")
        return {i["IndexName"]: [{"Name": key, "Type": types[key]} for key in i["Keys"]] for i in indexes}

    def GetPartitionIndexes(self, request):
        """A change is under way until it has been seen once."""
        table = self.table(request)
        indexes, changing = beside(table, "indexes"), beside(table, "changing")
        shown = [
            {"IndexName": name, "Keys": keys, "IndexStatus": changing.get(name, "ACTIVE")}
            for name, keys in indexes.items()
        ]
        for name in list(changing):
            if changing.pop(name) == "DELETING":
                del indexes[name]
        return {"PartitionIndexDescriptorList": shown}

    def change_index(self, table, name, status):
        if beside(table, "changing"):
            raise Refusal("ResourceNumberLimitExceededException", "Only 1 index can change at a time.")
        beside(table, "changing")[name] = status

    def CreatePartitionIndex(self, request):
        table, index = self.table(request), request["PartitionIndex"]
        indexes = beside(table, "indexes")
        if index["IndexName"] in indexes:
            raise Refusal("AlreadyExistsException", "Partition index already exists.")
        added = self.check_indexes(table.as_dict(), [index] * (len(indexes) + 1))
        self.change_index(table, index["IndexName"], "CREATING")
        indexes.update(added)

    def DeletePartitionIndex(self, request):
        table = self.table(request)
        if request["IndexName"] not in beside(table, "indexes"):
            raise missing("Partition index")
        self.change_index(table, request["IndexName"], "DELETING")

    def functions(self, request):
        return beside(self.database(request["DatabaseName"]), "functions")

    def function(self, request):
        if request["FunctionName"].lower() not in self.functions(request):
            raise missing("Function")
        return self.functions(request)[request["FunctionName"].lower()]

    def CreateUserDefinedFunction(self, request):
        item = folded(request["FunctionInput"], "FunctionName")
        if item["FunctionName"] in self.functions(request):
            raise Refusal("AlreadyExistsException", "Function already exists.")
        self.functions(request)[item["FunctionName"]] = item | {"CreateTime": time.time()}

    def UpdateUserDefinedFunction(self, request):
        old = self.function(request)
        kept = {key: old[key] for key in ("FunctionName", "CreateTime")}
        self.functions(request)[old["FunctionName"]] = request["FunctionInput"] | kept

    def DeleteUserDefinedFunction(self, request):
        del self.functions(request)[self.function(request)["FunctionName"]]

    def GetUserDefinedFunction(self, request):
        return {"UserDefinedFunction": self.function(request)}

    def GetUserDefinedFunctions(self, request):
        found = [
            item for name, item in self.functions(request).items() if re.fullmatch(request["Pattern"], name)
        ]
        return self.paged("UserDefinedFunctions", found, request, dict)
