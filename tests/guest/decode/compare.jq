# Pairs the calls in $trace with what the program said of them in $expected, and prints how those with this $case differ.
def decoded: with_entries(select(.key | IN("ioctl", "ret", "errno", "in", "out", "gpus", "arg", "direction", "size",
    "known_size", "missing_bytes", "type_byte")));
def leaves: [tostream | select(length == 2) | "\(.[0] | map(tostring) | join("."))=\(.[1] | tojson)"];

($trace | map(select(.type == "call"))) as $calls
| [[$expected, $calls] | transpose[] | select(.[0]["label"] == $case)] as $pairs
| if ($calls | length) != ($expected | length) then "\($expected | length) calls made, \($calls | length) traced"
  elif $pairs == [] then "no call is labelled \($case)"
  else $pairs[]
    | (.[0] | decoded) as $wanted
    | (.[1] | decoded | if $wanted | has("errno") then . else del(.errno) end) as $got
    | select($wanted != $got)
    | ($wanted | leaves) as $w | ($got | leaves) as $g
    | "\($wanted.ioctl): lacks \(($w - $g)[:8]), and has \(($g - $w)[:8])"
  end
