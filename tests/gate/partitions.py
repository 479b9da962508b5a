"""Glue's calls for partitions and for column statistics."""

from catalog import Catalog, beside
from moto.core.exceptions import JsonRESTError
from refusal import Refusal, invalid, missing


class FullCatalog(Catalog):
    def batch(self, request, key, values_key, apply, shown_as="PartitionValues"):
        """Glue takes the items that it can, and lists the others."""
        table, errors = self.table(request), []
        for item in request[key]:
            try:
                self.controls.admit_item("/".join(item[values_key]))
                apply(table, item)
            except (Refusal, JsonRESTError) as error:
                errors.append({shown_as: item[values_key], "ErrorDetail": Refusal.of(error).detail()})
        return {"Errors": errors}

    @staticmethod
    def create(table, item):
        if len(item["Values"]) != len(table.as_dict().get("PartitionKeys", [])):
            raise invalid("The number of partition keys do not match the number of partition values")
        table.create_partition(item)

    @staticmethod
    def update(table, entry):
        partition = table.get_partition(entry["PartitionValueList"])
        if entry["PartitionInput"].get("Values") != partition.values:
            raise invalid("Partition values cannot be changed.")
        partition.partition_input = entry["PartitionInput"]

    @staticmethod
    def delete(table, item):
        table.delete_partition(item["Values"])

    def CreatePartition(self, request):
        self.create(self.table(request), request["PartitionInput"])

    def UpdatePartition(self, request):
        self.update(self.table(request), request)

    def DeletePartition(self, request):
        self.table(request).delete_partition(request["PartitionValues"])

    def BatchCreatePartition(self, request):
        return self.batch(request, "PartitionInputList", "Values", self.create)

    def BatchUpdatePartition(self, request):
        return self.batch(request, "Entries", "PartitionValueList", self.update, "PartitionValueList")

    def BatchDeletePartition(self, request):
        return self.batch(request, "PartitionsToDelete", "Values", self.delete)

    def GetPartition(self, request):
        return {"Partition": self.table(request).get_partition(request["PartitionValues"]).as_dict()}

    def GetPartitions(self, request):
        table = self.table(request)
        expression = request.get("Expression")
        found = table.get_partitions(expression) if expression else list(table.partitions.values())
        segment = request.get("Segment", {"SegmentNumber": 0, "TotalSegments": 1})
        if segment["SegmentNumber"] >= segment["TotalSegments"]:
            raise invalid("The segment's number must be less than the number of segments.")
        # Glue promises no order.
        found = found[::-1][segment["SegmentNumber"] :: segment["TotalSegments"]]
        return self.paged("Partitions", found, request, lambda partition: partition.as_dict(), 1000)

    def analyzed(self, request):
        """The statistics and the column names of the table or partition."""
        entity = self.table(request)
        if "PartitionValues" in request:
            entity = entity.get_partition(request["PartitionValues"])
        columns = entity.as_dict().get("StorageDescriptor", {}).get("Columns", [])
        return beside(entity, "statistics"), {column["Name"] for column in columns}

    def GetColumnStatisticsForTable(self, request):
        stored, _ = self.analyzed(request)
        names, absent = request["ColumnNames"], missing("Statistics").detail()
        return {
            "ColumnStatisticsList": [stored[name] for name in names if name in stored],
            "Errors": [{"ColumnName": name, "Error": absent} for name in names if name not in stored],
        }

    def UpdateColumnStatisticsForTable(self, request):
        stored, columns = self.analyzed(request)
        errors = []
        for item in request["ColumnStatisticsList"]:
            data = item["StatisticsData"]
            try:
                self.controls.admit_item(item["ColumnName"])
                if item["ColumnName"] not in columns:
                    raise missing("Column")
                if set(data) != {"Type", f"{data['Type'].title()}ColumnStatisticsData"}:
                    raise invalid("The statistics do not match their type.")
                stored[item["ColumnName"]] = item
            except Refusal as refusal:
                errors.append({"ColumnStatistics": item, "Error": refusal.detail()})
        return {"Errors": errors}

    def DeleteColumnStatisticsForTable(self, request):
        if not self.analyzed(request)[0].pop(request["ColumnName"], None):
            raise missing("Statistics")

    GetColumnStatisticsForPartition = GetColumnStatisticsForTable
    UpdateColumnStatisticsForPartition = UpdateColumnStatisticsForTable
    DeleteColumnStatisticsForPartition = DeleteColumnStatisticsForTable
