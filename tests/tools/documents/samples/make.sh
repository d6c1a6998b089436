#!/bin/sh
# Makes the samples from the flat OpenDocument files in sources/. It needs LibreOffice; they were made with 7.4.
set -e
cd "$(dirname "$0")"
for format in docx odt doc pdf; do soffice --headless --convert-to $format sources/report.fodt; done
for format in xlsx xls ods; do soffice --headless --convert-to $format sources/sales.fods; done
for format in pptx odp; do soffice --headless --convert-to $format sources/talk.fodp; done
