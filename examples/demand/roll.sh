#!/bin/sh
# Three more months of sales arrive. Each month's end has a night, and then a fresh test.
set -eu
cd "$(dirname "$0")"
faircmp run contract.yaml -o report "$@"
for month in 2025-04 2025-05 2025-06; do
    grep "^$month" sales_to_june.csv >>sales.csv
    faircmp nightly contract.yaml --history history || [ $? -eq 4 ]   # 4: something changed
    faircmp run contract.yaml -o "report-$month" "$@"
done
