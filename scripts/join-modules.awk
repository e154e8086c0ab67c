# Joins an ES module and the local modules that it imports into one file, so that the build needs no
# bundler. Each import must be on one line, and no two modules may have the same top-level name.

function folder_of(file) {
  sub(/[^\/]*$/, "", file)
  return file
}

function add(file, is_entry,    line, body, imported) {
  while (sub(/[^\/.]+\/\.\.\//, "", file) || sub(/\/\.\//, "/", file))
    continue
  if (file in seen)
    return
  seen[file] = 1
  while ((getline line < file) > 0) {
    if (line ~ /^import .* from '\.\.?\/.*';$/) {
      imported = line
      gsub(/^[^']*'|';$/, "", imported)
      add(folder_of(file) imported, 0)
    } else if (is_entry && !has_title++) {
      print line
    } else {
      if (!is_entry)
        sub(/^export /, "", line)
      body = body line "\n"
    }
  }
  printf "\n%s", body
}

BEGIN { add(ARGV[1], 1) }
