# shellcheck shell=bash
# The model files in the cache. A name is a family and a type, such as whisper-tiny-q8_0.

# shellcheck disable=SC2034  # Read by the scripts that source this file.
readonly MODELS=(
  {smollm2-135m,llama-1b-shapes}-{f16,q8_0,q4_0,q4_k_m}
  llama-1b-shapes-{untied,experts}-{f16,q4_0}
  qwen3-0.6b-shapes-{f16,q8_0}
  whisper-{tiny,base}-{f16,q8_0}
  faster-whisper-base-int8
)

model_file() {
  case $1 in
    faster-*) echo "$CACHE/models/$1" ;;
    whisper-*) echo "$CACHE/models/$1.bin" ;;
    *) echo "$CACHE/models/$1.gguf" ;;
  esac
}

convert_model() {
  say "Making $1"
  run_module models --downloads "$CACHE/downloads/huggingface" "$1" "$2" >&2
}

quantise_model() {
  local host=$1 original=$2 type=$3 output=$4
  say "Quantising ${original##*/} to ${type^^}"
  quietly "$(native_folder "$host")/bin/$host-quantize" "$original" "$output" "$type"
}

# need_model NAME
need_model() {
  local family=${1%-*} type=${1##*-} host=llama file
  file=$(model_file "$1")
  [[ $family == faster-* ]] && need_python models peers
  [[ -e $file ]] && return

  if [[ $type == f16 || $type == int8 ]]; then
    need_python models
    cache_entry "$file" convert_model "$family" || die "could not make ${file##*/}"
  else
    [[ $family == whisper-* ]] && host=whisper
    need_model "$family-f16"
    need_native "$host" "$host-quantize"
    cache_entry "$file" quantise_model "$host" "$(model_file "$family-f16")" "$type" ||
      die "could not make ${file##*/}"
  fi
}
