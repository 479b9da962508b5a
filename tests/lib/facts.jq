# The facts of store.bash, from staging lines.
def pairs($kind; $name): . // {} | to_entries[] | [$kind, $name, .key, .value];

"\(.database).\(.table // .item.name)" as $name
| .type as $type
| .item
| if $type == "database" then ["database", .name, .locationUri]
  elif $type == "function" then ["function", $name, .className]
  elif $type == "partition" then ["partition", $name, .values[0], .storageDescriptor.location]
  else
      ["table", $name, .tableType, .storageDescriptor.location],
      (.parameters | pairs("parameter"; $name)),
      (.storageDescriptor.serdeInfo.parameters | pairs("serde"; $name)),
      (.storageDescriptor.columns[]? | ["column", $name, .name, .type]),
      (.viewOriginalText // empty | ["view", $name, .])
  end
| map(select(. != null))
| join(" ")
