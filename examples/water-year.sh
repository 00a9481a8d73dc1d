#!/bin/sh
# A forecaster's year on the Crystal River, replayed for 2014: check, issue, adjust, publish, verify.
#
#     export HEADWATER_ADMIN_KEY=$(openssl rand -hex 24)
#     headwater serve --home store &
#     sh examples/water-year.sh DATA
#
# The data is that of april-july-runoff.toml. The adjustment is only an illustration.
set -eu
model=crystal-monthly
field() { python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }

headwater run "$(dirname "$0")/april-july-runoff.toml" --only $model --data "$1" \
  --url "${HEADWATER_URL:-http://127.0.0.1:8000}"

# From now on it leaves a draft at 06:00 on the first of January to June. Run two past dates by hand.
headwater schedules set crystal --model $model --cron '0 6 1 1-6 *' --time-zone America/Denver
headwater forecasts readiness $model --issue-date 2014-03-01
march=$(headwater schedules run crystal --issue-date 2014-03-01 | field forecast)
april=$(headwater schedules run crystal --issue-date 2014-04-01 | field forecast)

headwater forecasts publish "$march"
adjusted=$(headwater forecasts adjust "$april" --scale 0.95 --reason 'Dry soils.' | field id)
headwater forecasts publish "$adjusted"
headwater forecasts recompute "$adjusted"
headwater forecasts audit --model $model

# They were published years after their dates, so their scores stand apart, as `late`.
headwater forecasts verify $model --rescore
