# Add to .gitlab-ci.yml, with ci.sh beside contract.yaml, and create a pipeline schedule.
# Set GITLAB_TOKEN as a masked variable: a token with the scope api that may push to faircmp-state.
nightly:
  # Use the Python that ran `faircmp run`, which the report's appendix names.
  image: python:3.12-slim
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: faircmp-nightly
  variables:
    GIT_STRATEGY: clone
    GITLAB_URL: $CI_SERVER_URL
  cache:
    key: faircmp
    paths: [.faircmp-cache]
    when: always
  before_script:
    - apt-get update
    - apt-get install --yes git fonts-dejavu-core libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
    - pip install --requirement requirements.txt
    # The job's own token cannot push, and the runner sets git up to use it. A user name in the
    # address escapes its insteadOf rules, and an empty helper drops its credential helper. Git reads
    # our token from the environment, so no file or log holds it.
    - git remote set-url origin "${CI_PROJECT_URL%%://*}://oauth2@${CI_PROJECT_URL#*://}.git"
    - export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=credential.helper GIT_CONFIG_KEY_1=credential.helper
    - export GIT_CONFIG_VALUE_0= GIT_CONFIG_VALUE_1='!f() { echo "password=$GITLAB_TOKEN"; }; f'
  script:
    # Status 4 fails the pipeline, which is how GitLab tells the schedule's owner.
    - ./ci.sh --attach "gitlab:$CI_PROJECT_PATH#7"
