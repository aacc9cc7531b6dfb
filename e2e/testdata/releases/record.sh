#!/usr/bin/env bash
# Uses a released drawbridge as a person would, and archives the home folder that results.
#
#   record.sh PROGRAM ARCHIVE.tar.gz
#
# Needs Linux with overlays, git, curl and script. released_test.go opens every archive here.
set -euo pipefail
program=$(realpath "$1")
archive=$(realpath "$2")
home=/var/tmp/drawbridge-release
mkdir "$home"
trap 'drawbridge hub stop; chmod -R u+rwX "$home"; rm -rf "$home"' EXIT

drawbridge() { env -i HOME="$home" PATH=/usr/bin:/bin AGY_BIN="$home/agy" "$program" "$@"; }
field() { sed -n "s/^  \"$1\": \"\(.*\)\",*$/\1/p"; }
# remember NAME keeps the ID of the plan that was just printed.
remember() { field operation_id | tee "$home/ids/$1"; }

mkdir -p "$home"/{ids,.drawbridge,.cursor,project/.kiro/specs/wish}
echo 'scripted_approval = true' >"$home/.drawbridge/config.toml"
echo '{"mcpServers": {"other": {"command": "other"}}}' >"$home/.cursor/mcp.json"
cat >"$home/agy" <<'AGENT'
#!/bin/sh
cat >/dev/null
echo turn >>agent.txt
echo '{"event":"init","conversation_id":"c1","init":{"conversation_id":"c1","permission_mode":"always-proceed"}}'
echo '{"event":"result","conversation_id":"c1","result":{"conversation_id":"c1","status":"SUCCESS","response":"Added a line"}}'
AGENT
chmod +x "$home/agy"

cd "$home/project"
for name in overlay copy gone written; do echo old >$name.txt; done
printf '# Wish list\n\n### Requirement 1\n\n#### Acceptance Criteria\n\n1. WHEN asked THEN the list SHALL open\n' \
  >.kiro/specs/wish/requirements.md
git init --quiet --template=
git add --all
git -c user.name=Test -c user.email=test@example.invalid commit --quiet --message=Start

drawbridge spec approve wish --yes
drawbridge design init
written=$(drawbridge try --feature wish --reference none -- sh -c 'echo new >written.txt' | remember written)
drawbridge approve "$written" --yes
denied=$(drawbridge try -- touch denied.txt | remember denied)
drawbridge deny "$denied" --reason 'Not now'
drawbridge try -- sh -c 'echo new >overlay.txt; rm gone.txt; echo PORT=1 >.env' | remember overlay
drawbridge try --isolation copy -- sh -c 'echo new >copy.txt' | remember copy
drawbridge try --feature wish --reference none -- sh -c 'echo "p{}" >wish.css' | remember bound
drawbridge run agy 'Add a line' --label lines | remember agent

drawbridge install --client cursor --yes

drawbridge tenant create
drawbridge tenant provision sqlite
(sleep 1; echo y) | env -i HOME="$home" PATH=/usr/bin:/bin script --quiet --command "$program tenant claim" /dev/null
setting() { sed -n "s/^$1=//p" .cohesivity; }
curl --silent --fail "$(setting hub_url)/edge/sqlite" --header "Authorization: Bearer $(setting coh_application_key)" \
  --data '{"query": "CREATE TABLE notes AS SELECT 42 AS answer"}'
drawbridge hub backup "$home/hub.zip"
drawbridge hub stop

rm "$home/.drawbridge/hub.log"
tar --create --gzip --file "$archive" --directory "$home" --owner=0 --group=0 --numeric-owner --sort=name .
