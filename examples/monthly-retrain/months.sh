#!/bin/sh
# Five months of a model's life, played in the folder work/.
set -eu
cd "$(dirname "$0")"
rm -rf work && mkdir work && cd work
export FAIRCMP_PASSPHRASE=trial
openssl req -x509 -newkey rsa:3072 -noenc -subj "/CN=Trial key" -keyout trial.key -out trial.pem 2>/dev/null
openssl pkcs12 -export -inkey trial.key -in trial.pem -out trial.p12 -passout env:FAIRCMP_PASSPHRASE

month() { echo "== $1"; cp "../loans-$1.csv" loans.csv; }
uncomment() { sed "s/# $1:/$1:/" contract.yaml >edited && mv edited contract.yaml; }
sign() { faircmp sign "$@" --role Approver --key trial.p12; }
night() { faircmp nightly contract.yaml --history history -q; }
exits() { wanted=$1 status=0; shift; "$@" || status=$?; [ $status -eq "$wanted" ]; }

month june   # a rejection
cp ../contract.yaml .
faircmp run contract.yaml -o june -q
sign june/report.pdf --verdict reject --because "Nobody has agreed to be the fallback."

month july   # it blocks until it is answered
exits 3 faircmp run contract.yaml -o july -q
uncomment accept
faircmp run contract.yaml -o july -q
sign july/report.pdf

month august   # new labels wake nobody
exits 0 night

month september   # the collapse, and the replacement
exits 4 night
exits 0 night
uncomment ignore
faircmp run contract.yaml -o september -q
sign september/report.pdf

month october
exits 0 night
faircmp verify july --trust trial.pem
